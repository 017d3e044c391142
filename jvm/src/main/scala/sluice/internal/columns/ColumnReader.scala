package sluice.internal.columns

import java.nio.ByteBuffer

import sluice.internal.wire

/** Reads one column of a result. A scalar's index is its row; a list's values lie from `listStart(row)` until
  * `listStart(row + 1)`.
  */
private[sluice] final class ColumnReader private[internal] (column: wire.Column, bytes: ByteBuffer, data: Int) {
  private def start(span: wire.Span) = data + span.offset.toInt

  private val textOffsets = start(column.textOffsets)
  private val listOffsets = start(column.listOffsets)
  private val nulls = start(column.nulls)
  private val nullsLength = column.nulls.length
  private val listNulls = start(column.listNulls)
  private val listNullsLength = column.listNulls.length

  /** For raw copies: the values lie in `array` from `valuesStart` on. */
  val valuesStart: Int = start(column.values)
  def array: Array[Byte] = bytes.array

  def hasNulls: Boolean = nullsLength > 0
  def isNull(index: Int): Boolean = index < nullsLength && bytes.get(nulls + index) != 0
  def isNullList(row: Int): Boolean = row < listNullsLength && bytes.get(listNulls + row) != 0
  def listStart(row: Int): Int = bytes.getInt(listOffsets + 4 * row)

  /** A text lies in `array` from here until `textStart(index + 1)`. */
  def textStart(index: Int): Int = valuesStart + bytes.getInt(textOffsets + 4 * index)

  def getBoolean(index: Int): Boolean = getByte(index) != 0
  def getByte(index: Int): Byte = bytes.get(valuesStart + index)
  def getShort(index: Int): Short = bytes.getShort(valuesStart + 2 * index)
  def getInt(index: Int): Int = bytes.getInt(valuesStart + 4 * index)
  def getLong(index: Int): Long = bytes.getLong(valuesStart + 8 * index)
  def getFloat(index: Int): Float = bytes.getFloat(valuesStart + 4 * index)
  def getDouble(index: Int): Double = bytes.getDouble(valuesStart + 8 * index)
}
