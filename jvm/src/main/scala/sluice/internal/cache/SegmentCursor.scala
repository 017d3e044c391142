package sluice.internal.cache

import java.util.Arrays

import scala.collection.mutable
import scala.util.control.NonFatal

import org.apache.hadoop.fs.ChecksumException
import org.apache.spark.sql.catalyst.InternalRow

import sluice.internal.host.Log

/** Goes through a segment's rows. It opens the file at its first step, and ends early if that is damaged or gone. */
private[cache] final class SegmentCursor(store: SegmentStore, val segment: Segment) extends AutoCloseable {
  private var rows: Iterator[InternalRow] = _
  private val known = KnownPositions.of(segment)
  private var seen: mutable.ArrayBuilder.ofLong = _
  private var searches = 0

  var position: Long = -1
  var key: Array[Byte] = _
  var row: InternalRow = _
  var isDamaged, isGone = false

  def hasEnded: Boolean = position == Long.MaxValue

  /** The answer's, in microseconds. */
  def time: Long = if (row.isNullAt(ParquetFiles.Time)) segment.modified * 1000 else row.getLong(ParquetFiles.Time)

  /** Goes to the first row that is not before it, unless the segment is known to have none there. */
  def seek(wanted: Long): Unit = if (rows != null || known == null || Arrays.binarySearch(known, wanted) >= 0) {
    if (rows == null && known == null) seen = new mutable.ArrayBuilder.ofLong
    searches += 1
    if (searches == SegmentCursor.ManySearches) seen = null
    while (position < wanted) advance()
  }

  def advance(): Unit =
    try {
      if (rows == null) rows = store.read(segment)
      if (rows.hasNext) {
        row = rows.next()
        key = row.getBinary(ParquetFiles.Key)
        position = Position.of(key)
        if (seen != null) seen += position
      } else {
        if (seen != null) KnownPositions.remember(segment, seen.result())
        close()
      }
    } catch {
      // Any other failure may pass, and trying the task again costs less than sending the rows.
      case damage: ChecksumException =>
        Log.warn(
          s"The cache's file ${segment.path} is damaged, so its rows are sent again: ${damage.getMessage}. Delete it."
        )
        isDamaged = true
        close()
      case NonFatal(_) if !store.disk.files.exists(segment.path) =>
        isGone = true
        close()
    }

  /** After few searches it reads the rest, since another small query is likely to follow. */
  def finish(): Unit = {
    while (seen != null) advance()
    close()
  }

  def close(): Unit = {
    Some(rows).collect { case open: AutoCloseable => open.close() }
    rows = Iterator.empty
    seen = null
    position = Long.MaxValue
  }
}

private object SegmentCursor {
  private val ManySearches = 1000
}
