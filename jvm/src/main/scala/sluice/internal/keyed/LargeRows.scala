package sluice.internal.keyed

import java.io.{DataInputStream, File, FileInputStream, FileOutputStream}

import scala.collection.mutable

import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

import sluice.internal.host.Host

/** Keeps large rows on the local disk while stand-ins are sorted in their place. Spark's sort holds one row of each file
  * that it has spilled, outside its own count of memory, so its heap would grow with the number of such rows.
  *
  * @param column
  *   the long that rows are sorted by. It is never null, so its null bit marks a stand-in.
  */
private[keyed] final class LargeRows(fields: Int, column: Int) {
  private val LeastBytes = 1 << 20
  private val ChunkBytes = 1 << 16

  private val files = mutable.ArrayBuffer.empty[(File, Int)]
  private val fixedBytes = UnsafeRow.calculateBitSetWidthInBytes(fields) + 8 * fields

  def setAside(row: UnsafeRow): UnsafeRow = if (row.getSizeInBytes < LeastBytes) row else standInFor(row)

  def restore(sorted: InternalRow): InternalRow =
    if (sorted.isNullAt(column)) read(sorted.asInstanceOf[UnsafeRow]) else sorted

  private def standInFor(row: UnsafeRow): UnsafeRow = {
    if (files.isEmpty) Host.current.currentTask.onCompletion(() => files.foreach(_._1.delete()))
    val file = SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()._2
    files += file -> row.getSizeInBytes
    val out = SparkEnv.get.serializerManager.wrapForEncryption(new FileOutputStream(file))
    try {
      val chunk = new Array[Byte](ChunkBytes)
      // A stream copies all that it is given at once.
      for (start <- 0 until row.getSizeInBytes by ChunkBytes; length = ChunkBytes.min(row.getSizeInBytes - start)) {
        Platform.copyMemory(row.getBaseObject, row.getBaseOffset + start, chunk, Platform.BYTE_ARRAY_OFFSET, length)
        out.write(chunk, 0, length)
      }
    } finally out.close()
    val standIn = UnsafeRow.createFromByteArray(fixedBytes + 8, fields)
    standIn.setNullAt(column)
    Platform.putLong(
      standIn.getBaseObject,
      standIn.getBaseOffset + fixedBytes - 8 * (fields - column),
      row.getLong(column)
    )
    Platform.putLong(standIn.getBaseObject, standIn.getBaseOffset + fixedBytes, files.size - 1L)
    standIn
  }

  private def read(standIn: UnsafeRow): UnsafeRow = {
    val (file, size) = files(Platform.getLong(standIn.getBaseObject, standIn.getBaseOffset + fixedBytes).toInt)
    val bytes = new Array[Byte](size)
    val in = new DataInputStream(SparkEnv.get.serializerManager.wrapForEncryption(new FileInputStream(file)))
    try for (start <- 0 until size by ChunkBytes) in.readFully(bytes, start, ChunkBytes.min(size - start))
    finally in.close()
    file.delete()
    val row = new UnsafeRow(fields)
    row.pointTo(bytes, size)
    row
  }
}
