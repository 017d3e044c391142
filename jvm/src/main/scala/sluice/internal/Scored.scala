package sluice.internal

import java.nio.ByteBuffer

import sluice.ScoreError

/** A settled batch and what its feed kept for it. Valid until the pump's next batch. */
private[sluice] final class Scored[Kept] private[internal] (val kept: Kept, result: wire.Result, message: ByteBuffer) {
  val rows: Int = result.rows.toInt

  val columns: Array[ColumnReader] = {
    val data = result.dataAsByteBuffer.position()
    val all = new Array[ColumnReader](result.columnsLength)
    all.indices.foreach(i => all(i) = new ColumnReader(result.columns(i), message, data))
    all
  }

  val failedRows: Int = result.failuresLength

  private val errors = if (failedRows == 0) null else new Array[ScoreError](rows)
  (0 until failedRows).foreach { i =>
    val failure = result.failures(i)
    errors(failure.row) = ScoreError(failure.kind, Scored.status(failure), Utf8(failure.messageAsByteBuffer))
  }

  /** Null unless the row failed, in which case its columns are null. */
  def error(row: Int): ScoreError = if (errors == null) null else errors(row)
}

private[internal] object Scored {
  def status(failure: wire.Failure): Option[Int] = Some(failure.status).filter(_ != 0)
}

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
