package sluice.internal.rows

import java.util.Arrays

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** The rows of one batch while they wait for their scores, end to end in one array that later batches use again. */
private[sluice] final class KeptRows(expectedBytes: Int) {
  private var bytes = new Array[Byte](expectedBytes)
  private var starts = new Array[Int](16)
  private var places = new Array[Int](16)
  private var count, sent = 0
  private var firstIndex = 0L

  def size: Int = starts(count)

  def rows: Int = count

  /** The place of a row among those that were sent, or its mark. */
  def placeInBatch(row: Int): Int = places(row)

  def rowAt(placeInBatch: Int): Int = places.indexOf(placeInBatch)

  /** The place of a row in its partition. */
  def indexOf(row: Int): Long = firstIndex + row

  def restart(nextIndex: Long): Unit = {
    firstIndex = nextIndex
    count = 0
    sent = 0
  }

  /** @return the bytes that the row takes here */
  def add(row: UnsafeRow): Int = {
    sent += 1
    append(row, sent - 1)
  }

  /** @param mark
    *   a negative number that stands for its place
    */
  def addUnsent(row: UnsafeRow, mark: Int): Int = append(row, mark)

  private def append(row: UnsafeRow, place: Int): Int = {
    val start = size
    val end = Math.addExact(start, row.getSizeInBytes)
    if (end > bytes.length) bytes = Arrays.copyOf(bytes, math.max(end, bytes.length + bytes.length / 2))
    if (count + 1 == starts.length) {
      starts = Arrays.copyOf(starts, 2 * starts.length)
      places = Arrays.copyOf(places, starts.length)
    }
    places(count) = place
    row.getBaseObject match {
      // For a short row, Spark's own copy spends most of its time on checks.
      case array: Array[Byte] =>
        System.arraycopy(array, (row.getBaseOffset - Platform.BYTE_ARRAY_OFFSET).toInt, bytes, start, end - start)
      case _ => row.writeToMemory(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + start)
    }
    count += 1
    starts(count) = end
    row.getSizeInBytes + 2 * Integer.BYTES
  }

  private[rows] def copyTo(prefix: RowPrefix, row: Int): Unit =
    prefix.write(bytes, starts(row), starts(row + 1) - starts(row))

  def point(view: UnsafeRow, row: Int): UnsafeRow = {
    view.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + starts(row), starts(row + 1) - starts(row))
    view
  }
}

private[sluice] object KeptRows {
  val Unsent: Int = -1

  /** It has the input of the last row that was sent. */
  val Repeat: Int = -2

  /** Its result was there already. */
  val Known: Int = -3
}
