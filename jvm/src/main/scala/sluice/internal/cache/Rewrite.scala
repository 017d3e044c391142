package sluice.internal.cache

import java.io.IOException
import java.util.{Arrays, PriorityQueue}

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

/** Replaces segments by new ones with the newest answer to each key, if that is to be kept.
  *
  * The old ones are deleted last, so a kill leaves duplicates at worst. If one of them goes meanwhile, `forget` may have
  * erased a row of it, and so the new ones are withdrawn. Whoever deleted it has stored its other rows.
  *
  * @param keeps
  *   judges an answer by its key and its time
  */
private[cache] final class Rewrite(store: SegmentStore, old: Seq[Segment], keeps: (Array[Byte], Long) => Boolean) {
  private val cursors = old.map(new SegmentCursor(store, _))
  private val drafts = mutable.Buffer.empty[SegmentStore.Draft]
  private var buffer = new SegmentBuffer
  private var isOvertaken = false

  /** Those that could not be read, which stay. */
  def damaged: Seq[Segment] = cursors.filter(_.isDamaged).map(_.segment)

  /** Gives the new segments. */
  def run(): Seq[Segment] = {
    try {
      merge()
      if (isStillWanted()) drafts.foreach(store.publish)
      isStillWanted()
    } catch {
      case _: IOException if !isStillWanted() || drafts.exists(wasDeleted) => isOvertaken = true
      case failure: Throwable =>
        withdraw()
        throw failure
    } finally cursors.foreach(_.close())
    if (isOvertaken) withdraw() else old.diff(damaged).foreach(segment => store.disk.delete(segment.path))
    if (isOvertaken) Nil else drafts.map(_.segment).toVector
  }

  private def exists(path: org.apache.hadoop.fs.Path) = store.disk.files.exists(path)

  private def wasDeleted(draft: SegmentStore.Draft) = !exists(draft.path) && !exists(draft.segment.path)

  private def isStillWanted(): Boolean = {
    isOvertaken ||= !old.forall(segment => exists(segment.path))
    !isOvertaken
  }

  private def withdraw(): Unit = drafts.flatMap(one => Seq(one.path, one.segment.path)).foreach(store.disk.discard)

  private def merge(): Unit = {
    // One that has not begun stands at its segment's start, and is opened only when its turn comes.
    def place(cursor: SegmentCursor) = math.max(cursor.position, cursor.segment.first)
    val queue = new PriorityQueue[SegmentCursor]((a: SegmentCursor, b: SegmentCursor) => place(a).compare(place(b)))
    val toUnsafe = UnsafeProjection.create(store.parquet.schema)
    var (position, here) = (-1L, List.empty[UnsafeRow])
    cursors.foreach(queue.add)
    while (!queue.isEmpty && !isOvertaken) {
      val cursor = queue.poll()
      if (cursor.key != null) {
        if (cursor.position != position) {
          keepNewest(position, here)
          position = cursor.position
          here = Nil
        }
        here ::= toUnsafe(cursor.row).copy()
        here.head.setLong(ParquetFiles.Time, cursor.time)
      }
      cursor.advance()
      if (!cursor.hasEnded) queue.add(cursor)
    }
    keepNewest(position, here)
    flush()
  }

  private def keepNewest(position: Long, rows: List[UnsafeRow]): Unit = if (rows.nonEmpty) {
    val newest = if (rows.tail.isEmpty) rows.head else rows.reverse.maxBy(_.getLong(ParquetFiles.Time))
    val key = newest.getBinary(ParquetFiles.Key)
    if (keeps(key, newest.getLong(ParquetFiles.Time))) buffer.add(position, newest)
    if (buffer.isFull) flush()
    keepNewest(position, rows.filterNot(row => (row eq newest) || Arrays.equals(row.getBinary(ParquetFiles.Key), key)))
  }

  private def flush(): Unit = {
    if (!buffer.isEmpty && isStillWanted()) buffer.segments.foreach(drafts += store.draft(_))
    buffer = new SegmentBuffer
  }
}
