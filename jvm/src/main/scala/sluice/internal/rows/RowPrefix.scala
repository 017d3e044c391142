package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.Platform

/** Starts a row of `fields` columns with a copy of a narrower one.
  *
  * A row is a bit for each null, a word for each column, and then the values that vary in size.
  */
private[rows] final class RowPrefix(schema: StructType, writer: UnsafeRowWriter, fields: Int) {
  private val nullBytes = UnsafeRow.calculateBitSetWidthInBytes(schema.length)
  private val fixedBytes = nullBytes + 8 * schema.length
  private val slots = Platform.BYTE_ARRAY_OFFSET.toLong + UnsafeRow.calculateBitSetWidthInBytes(fields)
  private val varies = schema.map(column => !UnsafeRow.isFixedLength(column.dataType)).toArray
  private val shift = Places.of(UnsafeRow.calculateBitSetWidthInBytes(fields) + 8 * fields - fixedBytes, 0)

  def writeNone(): Unit = {
    writer.reset()
    writer.zeroOutNullBytes()
  }

  def write(bytes: Array[Byte], start: Int, size: Int): Unit = {
    writeNone()
    writer.grow(size - fixedBytes)
    val row = writer.getBuffer
    val from = Platform.BYTE_ARRAY_OFFSET.toLong + start
    var i = 0
    while (i < nullBytes) {
      Platform.putLong(row, Platform.BYTE_ARRAY_OFFSET.toLong + i, Platform.getLong(bytes, from + i))
      i += 8
    }
    i = 0
    while (i < varies.length) {
      val slot = Platform.getLong(bytes, from + nullBytes + 8 * i)
      // Rows are compared by their bytes, so a null's empty slot stays empty.
      Platform.putLong(row, slots + 8 * i, if (varies(i) && slot != 0) slot + shift else slot)
      i += 1
    }
    System.arraycopy(bytes, start + fixedBytes, row, writer.cursor - Platform.BYTE_ARRAY_OFFSET, size - fixedBytes)
    writer.increaseCursor(size - fixedBytes)
  }
}
