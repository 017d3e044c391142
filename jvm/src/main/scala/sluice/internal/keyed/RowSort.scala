package sluice.internal.keyed

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.UnsafeExternalRowSorter
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators

/** Sorts unsafe rows by a column that is a long and not negative, with Spark's spilling sort.
  *
  * One large sort mostly waits for memory, as it fetches each row from a random place. So blocks of rows with near values
  * are sorted first, and then the rows of a few blocks at a time, which fit the processor's cache. Where near values
  * have too many rows for that, as with a frequent input or wide rows, they go through a [[MergeSort]].
  *
  * @param nearBits
  *   values are near if they differ only in so many last bits
  */
private[keyed] final class RowSort(schema: StructType, val column: Int, nearBits: Int) extends Serializable {
  import RowSort._

  val fields: Int = schema.length

  /** It reads all rows before it returns. */
  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val files = new ScratchFiles
    val large = new LargeRows(fields, column, files)
    val small = rows.map(row => large.setAside(row.asInstanceOf[UnsafeRow]))
    val gathered = new RowBlocks(small, column, OpenBlocks, _ >>> nearBits).map(_._2)
    val blocks = byGroup(gathered).buffered
    val inMemory = new SmallSort(fields, column)
    val inOrder = Iterator.continually(new Run(blocks)).takeWhile(_.hasNext).flatMap { run =>
      if (inMemory.load(run)) inMemory.sorted
      else {
        val others = Iterator.continually(run).takeWhile(_.hasNext).map { rest =>
          inMemory.load(rest)
          inMemory.sorted
        }
        new MergeSort(fields, column, files)(Iterator(inMemory.sorted) ++ others)
      }
    }
    inOrder.map(large.restore)
  }

  private def byGroup(blocks: Iterator[InternalRow]): Iterator[InternalRow] = {
    val prefixes = new PrefixComputer {
      private val prefix = new PrefixComputer.Prefix

      def computePrefix(block: InternalRow): PrefixComputer.Prefix = {
        prefix.value = groupOf(block)
        prefix
      }
    }
    // It is asked only about blocks whose prefixes are equal.
    val order = Ordering.fromLessThan[InternalRow]((_, _) => false)
    if (!blocks.hasNext) Iterator.empty
    else
      UnsafeExternalRowSorter
        .create(new StructType, order, PrefixComparators.LONG, prefixes, PageBytes, true)
        .sort(blocks.asInstanceOf[Iterator[UnsafeRow]])
  }

  private def groupOf(block: InternalRow): Long =
    RowBlocks.rowsOf(Iterator(block), fields).next().getLong(column) >>> nearBits

  /** The next blocks, up to the end of the group in which they reach `RunBytes`. */
  private final class Run(blocks: scala.collection.BufferedIterator[InternalRow]) extends Iterator[InternalRow] {
    private var bytes, group = 0L

    def hasNext: Boolean = blocks.hasNext && (bytes < RunBytes || groupOf(blocks.head) == group)

    def next(): InternalRow = {
      val block = blocks.next()
      bytes += block.asInstanceOf[UnsafeRow].getSizeInBytes
      group = groupOf(block)
      block
    }
  }
}

private[keyed] object RowSort {
  private val OpenBits = 10
  private val OpenBlocks = 1 << OpenBits
  private val RunBytes = 256 << 10
  // With its header, it then fills the garbage collector's regions and starts no other.
  private val PageBytes = (4L << 20) - 64
  private val NearRowBits = 13

  /** For the positions in one of so many equal ranges. */
  def byPosition(schema: StructType, column: Int, ranges: Int): RowSort =
    new RowSort(schema, column, 64 - java.lang.Long.numberOfLeadingZeros((1L << 60) / ranges - 1) - OpenBits)

  /** For numbers that count rows. */
  def byCount(schema: StructType, column: Int): RowSort = new RowSort(schema, column, NearRowBits)
}
