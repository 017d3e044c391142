package sluice.internal.columns

import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Arrays

import sluice.internal.wire

/** Reads one array of a result. A list's values, or a map's entries, lie in `items`, from `listStart(row)` until `listStart(row + 1)`. */
private[sluice] final class ColumnReader private (
    column: wire.Column,
    val children: Array[ColumnReader],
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

  def items: ColumnReader = children(0)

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
  def getBytes(index: Int): Array[Byte] = Arrays.copyOfRange(array, textStart(index), textStart(index + 1))
  def getText(index: Int): String = new String(array, textStart(index), textStart(index + 1) - textStart(index), UTF_8)
}

private[columns] object ColumnReader {
  def all(fields: Vector[Field], result: wire.Result, message: ByteBuffer): Array[ColumnReader] = {
    val data = Integer.BYTES + message.getInt(0)
    var next = 0
    def read(siblings: Vector[Field]): Array[ColumnReader] = {
      val readers = new Array[ColumnReader](siblings.length)
      var i = 0
      while (i < readers.length) {
        val own = result.columns(next)
        next += 1
        readers(i) =
          new ColumnReader(own, if (siblings(i).children.isEmpty) null else read(siblings(i).children), message, data)
        i += 1
      }
      readers
    }
    read(fields)
  }
}
