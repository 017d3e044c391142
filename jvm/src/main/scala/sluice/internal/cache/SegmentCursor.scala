package sluice.internal.cache

import scala.util.control.NonFatal

import org.apache.hadoop.fs.ChecksumException
import org.apache.spark.sql.catalyst.InternalRow

import sluice.internal.host.Log

/** Goes through a segment's rows. It opens the file at its first step, and ends early if that is damaged or gone. */
private[cache] final class SegmentCursor(store: SegmentStore, val segment: Segment) extends AutoCloseable {
  private var rows: Iterator[InternalRow] = _

  var position: Long = -1
  var key: Array[Byte] = _
  var row: InternalRow = _
  var isDamaged, wasCompacted = false

  def hasEnded: Boolean = position == Long.MaxValue

  def advance(): Unit =
    try {
      if (rows == null) rows = store.read(segment)
      if (!rows.hasNext) close()
      else {
        row = rows.next()
        key = row.getBinary(0)
        position = Position.of(key)
      }
    } catch {
      // Any other failure may pass, and trying the task again costs less than sending the rows.
      case damage: ChecksumException =>
        Log.warn(
          s"The cache's file ${segment.path} is damaged, so its rows are sent again: ${damage.getMessage}. Delete it."
        )
        isDamaged = true
        close()
      case NonFatal(_) if !store.files.exists(segment.path) =>
        wasCompacted = true
        close()
    }

  def close(): Unit = {
    Some(rows).collect { case open: AutoCloseable => open.close() }
    rows = Iterator.empty
    position = Long.MaxValue
  }
}
