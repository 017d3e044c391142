package sluice.internal.rows

import java.util.Arrays

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** The rows of one batch while they wait for their scores, end to end in pages that later batches use again. */
private[sluice] final class KeptRows(expectedBytes: Int) {
  import KeptRows._

  private var page = new Page(math.min(expectedBytes, PageBytes))
  private val pages = mutable.ArrayBuffer(page)
  private var starts = new Array[Int](16)
  private var pageOf = new Array[Int](16)
  private var places = new Array[Int](16)
  private var count, sent, lastPage = 0
  private var firstIndex = 0L

  def size: Int = starts(count)

  def rows: Int = count

  /** The place of a row among those that were sent, or its mark. */
  def placeInBatch(row: Int): Int = places(row)

  def rowAt(placeInBatch: Int): Int = places.indexOf(placeInBatch)

  /** The place of a row in its partition. */
  def indexOf(row: Int): Long = firstIndex + row

  def restart(nextIndex: Long): Unit = {
    // Pages that the last batch did not need would escape the memory bound.
    pages.remove(lastPage + 1, pages.size - lastPage - 1)
    page = pages(0)
    lastPage = 0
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
    val length = row.getSizeInBytes
    val end = Math.addExact(size, length)
    if (end - page.start > page.bytes.length) turnPage(length)
    if (count + 1 == starts.length) {
      starts = Arrays.copyOf(starts, 2 * starts.length)
      pageOf = Arrays.copyOf(pageOf, starts.length)
      places = Arrays.copyOf(places, starts.length)
    }
    pageOf(count) = lastPage
    places(count) = place
    val offset = size - page.start
    row.getBaseObject match {
      // For a short row, Spark's own copy spends most of its time on checks.
      case array: Array[Byte] =>
        System.arraycopy(array, (row.getBaseOffset - Platform.BYTE_ARRAY_OFFSET).toInt, page.bytes, offset, length)
      case _ => row.writeToMemory(page.bytes, Platform.BYTE_ARRAY_OFFSET.toLong + offset)
    }
    count += 1
    starts(count) = end
    length + 3 * Integer.BYTES
  }

  private def turnPage(rowBytes: Int): Unit = {
    // Pages start small, and hold a whole number of such rows.
    def fresh = new Page(rowBytes * math.max(math.min(math.max(size, expectedBytes), PageBytes) / rowBytes, 1))
    lastPage += 1
    if (lastPage == pages.size) pages += fresh
    else if (pages(lastPage).bytes.length < rowBytes) pages(lastPage) = fresh
    page = pages(lastPage)
    page.start = size
  }

  private[rows] def copyTo(prefix: RowPrefix, row: Int): Unit = {
    val in = pages(pageOf(row))
    prefix.write(in.bytes, starts(row) - in.start, starts(row + 1) - starts(row))
  }

  def point(view: UnsafeRow, row: Int): UnsafeRow = {
    val in = pages(pageOf(row))
    view.pointTo(in.bytes, Platform.BYTE_ARRAY_OFFSET.toLong + starts(row) - in.start, starts(row + 1) - starts(row))
    view
  }
}

private[sluice] object KeptRows {
  val Unsent: Int = -1

  /** It has the input of the last row that was sent. */
  val Repeat: Int = -2

  /** Its result was there already. */
  val Known: Int = -3

  // A batch may keep a quarter of maxMemory. One array that grew by copying would take over twice that for a moment, and
  // a heap that Spark's sorts have filled may have no room for it in one piece.
  private val PageBytes = 64 << 10

  private final class Page(capacity: Int) {
    val bytes = new Array[Byte](capacity)

    /** The bytes of the rows in earlier pages. */
    var start = 0
  }
}
