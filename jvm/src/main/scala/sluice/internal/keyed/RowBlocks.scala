package sluice.internal.keyed

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Gathers the unsafe rows of each group into blocks, since a shuffle or a sort spends more on a record than on a small
  * row's bytes. A block is a row without fields, in which each row follows its length. It comes with its slot.
  *
  * @param slots
  *   how many blocks may be open. A group's slot is its remainder by this.
  * @param groupOf
  *   takes a row's value in `column`
  */
private[keyed] final class RowBlocks(rows: Iterator[InternalRow], column: Int, slots: Int, groupOf: Long => Long)
    extends Iterator[(Int, InternalRow)] {
  import RowBlocks._

  private val blockBytes = (AllBytes / slots).min(MostBytes)
  private val blocks = Array.fill(slots)(Array.emptyByteArray)
  private val sizes = new Array[Int](slots)
  private val groups = new Array[Long](slots)
  private val ready = new java.util.ArrayDeque[(Int, InternalRow)]
  private var hasEnded = false

  def hasNext: Boolean = {
    while (ready.isEmpty && !hasEnded)
      if (rows.hasNext) add(rows.next().asInstanceOf[UnsafeRow])
      else {
        hasEnded = true
        blocks.indices.foreach(send)
      }
    !ready.isEmpty
  }

  def next(): (Int, InternalRow) = if (hasNext) ready.poll() else Iterator.empty.next()

  private def add(row: UnsafeRow): Unit = {
    val group = groupOf(row.getLong(column))
    val to = (if (group < slots) group else group % slots).toInt
    if (groups(to) != group) send(to)
    groups(to) = group
    val bytes = LengthBytes + row.getSizeInBytes
    if (sizes(to).toLong + bytes > blocks(to).length) {
      // Blocks start small and grow, so that a few rows take little memory.
      val next = (8L * blocks(to).length).min(blockBytes.toLong).toInt
      send(to)
      blocks(to) = new Array[Byte](next.max(bytes))
    }
    val start = Platform.BYTE_ARRAY_OFFSET.toLong + sizes(to)
    Platform.putLong(blocks(to), start, row.getSizeInBytes.toLong)
    copy(row, blocks(to), start + LengthBytes)
    sizes(to) += bytes
    if (bytes >= blockBytes) send(to)
  }

  // A shuffle manager may hold on to a block before it writes it, so none is used again.
  private def send(to: Int): Unit = if (sizes(to) > 0) {
    val block = new UnsafeRow(0)
    block.pointTo(blocks(to), sizes(to))
    ready.add(to -> block)
    blocks(to) = Array.emptyByteArray
    sizes(to) = 0
  }
}

private[keyed] object RowBlocks {
  private val LengthBytes = 8
  private val MostBytes = 32 << 10
  private val AllBytes = 8 << 20
  private val ShortRowBytes = 256

  // A row is whole words, and a few of those are moved in less time than a call to copy takes.
  private def copy(row: UnsafeRow, to: Array[Byte], start: Long): Unit =
    if (row.getSizeInBytes > ShortRowBytes) row.writeToMemory(to, start)
    else {
      var done = 0
      while (done < row.getSizeInBytes) {
        Platform.putLong(to, start + done, Platform.getLong(row.getBaseObject, row.getBaseOffset + done))
        done += 8
      }
    }

  /** Each row is valid until the next. */
  def rowsOf(blocks: Iterator[InternalRow], fields: Int): Iterator[UnsafeRow] = new Iterator[UnsafeRow] {
    private val row = new UnsafeRow(fields)
    private var base: AnyRef = _
    private var offset, end = 0L

    def hasNext: Boolean = offset < end || blocks.hasNext

    def next(): UnsafeRow = {
      if (offset == end) {
        val block = blocks.next().asInstanceOf[UnsafeRow]
        base = block.getBaseObject
        offset = block.getBaseOffset
        end = offset + block.getSizeInBytes
      }
      row.pointTo(base, offset + LengthBytes, Platform.getLong(base, offset).toInt)
      offset += LengthBytes + row.getSizeInBytes
      row
    }
  }
}
