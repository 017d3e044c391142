package sluice.internal.keyed

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Keeps large rows on the local disk while stand-ins are sorted in their place. Spark's sort holds one row of each file
  * that it has spilled, outside its own count of memory, so its heap would grow with the number of such rows.
  *
  * @param column
  *   the long that rows are sorted by. It is never null, so its null bit marks a stand-in.
  */
private[keyed] final class LargeRows(fields: Int, column: Int, files: ScratchFiles) {
  private val LeastBytes = 1 << 20
  private val ChunkBytes = 1 << 16

  private val stored = mutable.ArrayBuffer.empty[(ScratchFiles#Scratch, Int)]
  private val fixedBytes = UnsafeRow.calculateBitSetWidthInBytes(fields) + 8 * fields

  def setAside(row: UnsafeRow): UnsafeRow = if (row.getSizeInBytes < LeastBytes) row else standInFor(row)

  def restore(sorted: InternalRow): InternalRow =
    if (sorted.isNullAt(column)) read(sorted.asInstanceOf[UnsafeRow]) else sorted

  private def standInFor(row: UnsafeRow): UnsafeRow = {
    val file = files.write { out =>
      val chunk = new Array[Byte](ChunkBytes)
      // A stream copies all that it is given at once.
      for (start <- 0 until row.getSizeInBytes by ChunkBytes; length = ChunkBytes.min(row.getSizeInBytes - start)) {
        Platform.copyMemory(row.getBaseObject, row.getBaseOffset + start, chunk, Platform.BYTE_ARRAY_OFFSET, length)
        out.write(chunk, 0, length)
      }
    }
    stored += file -> row.getSizeInBytes
    val standIn = UnsafeRow.createFromByteArray(fixedBytes + 8, fields)
    standIn.setNullAt(column)
    Platform.putLong(
      standIn.getBaseObject,
      standIn.getBaseOffset + fixedBytes - 8 * (fields - column),
      row.getLong(column)
    )
    Platform.putLong(standIn.getBaseObject, standIn.getBaseOffset + fixedBytes, stored.size - 1L)
    standIn
  }

  private def read(standIn: UnsafeRow): UnsafeRow = {
    val (file, size) = stored(Platform.getLong(standIn.getBaseObject, standIn.getBaseOffset + fixedBytes).toInt)
    val bytes = new Array[Byte](size)
    val in = file.open()
    for (start <- 0 until size by ChunkBytes) in.readFully(bytes, start, ChunkBytes.min(size - start))
    file.delete()
    val row = new UnsafeRow(fields)
    row.pointTo(bytes, size)
    row
  }
}
