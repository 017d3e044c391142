package sluice.internal.columns

import java.nio.ByteBuffer

import sluice.internal.wire

/** Reads one array of a result. A list's values lie in `items`, from `listStart(row)` until `listStart(row + 1)`. */
private[sluice] final class ColumnReader private (
    column: wire.Column,
    val items: ColumnReader,
    bytes: ByteBuffer,
    data: Int
) {
  private def start(span: wire.Span) = data + span.offset.toInt
  private def bit(bitmap: Int, index: Int) = (bytes.get(bitmap + (index >> 3)) >> (index & 7) & 1) != 0

  private val validity = start(column.validity)
  private val offsets = start(column.offsets)

  /** For raw copies: the values lie in `array` from `valuesStart` on. */
  val valuesStart: Int = start(column.values)
  def array: Array[Byte] = bytes.array

  val hasNulls: Boolean = column.validity.length > 0
  def isNull(index: Int): Boolean = hasNulls && !bit(validity, index)
  def listStart(row: Int): Int = bytes.getInt(offsets + 4 * row)

  /** A text lies in `array` from here until `textStart(index + 1)`. */
  def textStart(index: Int): Int = valuesStart + bytes.getInt(offsets + 4 * index)

  def getBoolean(index: Int): Boolean = bit(valuesStart, index)
  def getByte(index: Int): Byte = bytes.get(valuesStart + index)
  def getShort(index: Int): Short = bytes.getShort(valuesStart + 2 * index)
  def getInt(index: Int): Int = bytes.getInt(valuesStart + 4 * index)
  def getLong(index: Int): Long = bytes.getLong(valuesStart + 8 * index)
  def getFloat(index: Int): Float = bytes.getFloat(valuesStart + 4 * index)
  def getDouble(index: Int): Double = bytes.getDouble(valuesStart + 8 * index)
}

private[columns] object ColumnReader {
  def all(fields: Vector[Field], result: wire.Result, message: ByteBuffer): Array[ColumnReader] = {
    val data = result.dataAsByteBuffer.position()
    val readers = new Array[ColumnReader](fields.length)
    var i, array = 0
    while (i < readers.length) {
      val items = if (fields(i).list) new ColumnReader(result.columns(array + 1), null, message, data) else null
      readers(i) = new ColumnReader(result.columns(array), items, message, data)
      array += (if (items == null) 1 else 2)
      i += 1
    }
    readers
  }
}
