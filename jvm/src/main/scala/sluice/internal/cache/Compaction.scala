package sluice.internal.cache

import java.util.Arrays

import scala.collection.mutable
import scala.concurrent.duration._

import org.apache.spark.sql.catalyst.expressions.UnsafeProjection

/** Merges segments. One is deleted only after all its rows are in others, so a kill or a race leaves duplicates at worst. */
private[sluice] object Compaction {
  private val Fanout = 8
  private val SizeClasses = Iterator.iterate(Segment.MostWeight)(_ / Fanout).slice(1, 4).toVector
  private val MostMerged = 16
  private val MostRounds = 3
  private val Abandoned = 1.day

  /** @param owns
    *   says of a segment's first position whether it is this task's to merge, so that tasks do not repeat each other
    */
  def run(store: SegmentStore, bucket: Int, owns: Long => Boolean): Unit = {
    val damaged = mutable.Set.empty[Segment]
    Iterator
      .fill(MostRounds)(groups(store.segmentsIn(bucket).filter(segment => owns(segment.first) && !damaged(segment))))
      .takeWhile(_.nonEmpty)
      .foreach { round =>
        round.foreach(damaged ++= merge(store, _))
        deleteAbandoned(store, bucket)
      }
  }

  /** Small segments merge with those of their own size, so a row is rewritten a few times in all. Large ones merge
    * where too many overlap, and the widest first, as those are the sparsest.
    */
  private[cache] def groups(segments: Vector[Segment]): Seq[Seq[Segment]] = {
    val bySize = segments.groupBy(one => SizeClasses.count(one.weight <= _))
    val small = (bySize - 0).values.flatMap(_.grouped(MostMerged)).filter(_.size >= Fanout)
    val large = mutable.Buffer.empty[Seq[Segment]]
    bySize.getOrElse(0, Nil).foldLeft(List.empty[Segment]) { (earlier, next) =>
      val overlapping = next :: earlier.filter(_.covers(next.first))
      if (overlapping.size <= Fanout) overlapping
      else {
        val (widest, rest) = overlapping.sortBy(one => one.first - one.last).splitAt(Fanout)
        large += widest
        rest
      }
    }
    small.toSeq ++ large
  }

  /** Gives those that could not be read. */
  private def merge(store: SegmentStore, segments: Seq[Segment]): Seq[Segment] = {
    val cursors = segments.map(new SegmentCursor(store, _))
    // One that has not begun stands at its segment's start, and is opened only when its turn comes.
    def place(cursor: SegmentCursor) = math.max(cursor.position, cursor.segment.first)
    val queue =
      new java.util.PriorityQueue[SegmentCursor]((a: SegmentCursor, b: SegmentCursor) => place(a).compare(place(b)))
    val toUnsafe = UnsafeProjection.create(store.schema)
    var buffer = new SegmentBuffer
    var lastKey: Array[Byte] = null
    try {
      cursors.foreach(queue.add)
      while (!queue.isEmpty) {
        val cursor = queue.poll()
        if (cursor.key != null && !Arrays.equals(cursor.key, lastKey)) {
          buffer.add(cursor.position, toUnsafe(cursor.row))
          lastKey = cursor.key
        }
        if (buffer.isFull) {
          buffer.writeTo(store)
          buffer = new SegmentBuffer
        }
        cursor.advance()
        if (!cursor.hasEnded) queue.add(cursor)
      }
    } finally cursors.foreach(_.close())
    buffer.writeTo(store)
    val (damaged, merged) = cursors.partition(_.isDamaged)
    merged.foreach(cursor => store.files.delete(cursor.segment.path, false))
    damaged.map(_.segment)
  }

  private def deleteAbandoned(store: SegmentStore, bucket: Int): Unit =
    for (file <- store.filesIn(bucket) if file.getPath.getName.startsWith(CacheFolder.UnfinishedPrefix))
      if (System.currentTimeMillis - file.getModificationTime > Abandoned.toMillis)
        store.files.delete(file.getPath, false)
}
