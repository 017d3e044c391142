package sluice.internal.keyed

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.array.LongArray
import org.apache.spark.unsafe.memory.MemoryBlock
import org.apache.spark.util.collection.unsafe.sort.RadixSort

/** Sorts the rows of a few [[RowBlocks]] at a time, always in the same memory, which so stays in the processor's cache. */
private[keyed] final class SmallSort(fields: Int, column: Int) {
  private val MostBytes = 4 << 20

  private var bytes = Array.emptyByteArray
  private var size = 0

  // Each row's place and its value, and as much room again for the sort.
  private var pairs = Array.emptyLongArray

  /** Takes the next blocks in place of the last, and says whether they all had room. */
  def load(blocks: Iterator[InternalRow]): Boolean = {
    size = 0
    while (size < MostBytes && blocks.hasNext) {
      val block = blocks.next().asInstanceOf[UnsafeRow]
      if (size + block.getSizeInBytes > bytes.length) bytes = Arrays.copyOf(bytes, 2 * size + block.getSizeInBytes)
      block.writeToMemory(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + size)
      size += block.getSizeInBytes
    }
    !blocks.hasNext
  }

  private def unsorted: Iterator[UnsafeRow] = {
    val all = new UnsafeRow(0)
    all.pointTo(bytes, size)
    RowBlocks.rowsOf(Iterator(all), fields)
  }

  def sorted: Iterator[InternalRow] = {
    val rows = unsorted
    var count = 0
    while (rows.hasNext) {
      val row = rows.next()
      if (4 * count == pairs.length) pairs = Arrays.copyOf(pairs, math.max(2 * pairs.length, 1024))
      pairs(2 * count) = row.getBaseOffset << 32 | row.getSizeInBytes
      pairs(2 * count + 1) = row.getLong(column)
      count += 1
    }
    val array = new LongArray(MemoryBlock.fromLongArray(pairs))
    val first = RadixSort.sortKeyPrefixArray(array, 0, count.toLong, 0, 7, false, false)
    val end = first + 2 * count
    new Iterator[InternalRow] {
      private val row = new UnsafeRow(fields)
      private var at = first

      def hasNext: Boolean = at < end

      def next(): InternalRow = {
        row.pointTo(bytes, pairs(at) >>> 32, pairs(at).toInt)
        at += 2
        row
      }
    }
  }
}
