package sluice.internal.cache

import java.io.IOException

import scala.collection.mutable
import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.host.Log

/** Chooses the segments to merge, so that a reader has few to open. */
private[internal] object Compaction {
  private val Fanout = 8
  private val SizeClasses = Iterator.iterate(Segment.MostWeight)(_ / Fanout).slice(1, 4).toVector
  private val MostMerged = 16
  private val MostRounds = 3
  private val Abandoned = 1.day

  /** No query fails for it.
    *
    * @param share
    *   a task merges the segments that start in it, so that tasks do not repeat each other
    */
  def run(cache: Cache, buckets: Set[Int], share: KeyRange): Unit =
    try compactAll(cache, buckets, share)
    catch { case failure @ (_: SluiceException | _: IOException) => Log.warn(s"The cache was not compacted: $failure") }

  private def compactAll(cache: Cache, buckets: Set[Int], share: KeyRange): Unit = {
    val store = cache.answers
    def compact(bucket: Int): Seq[Segment] = {
      val damaged = mutable.Set.empty[Segment]
      def own = store.segmentsIn(bucket).filter(one => share.holds(one.first) && !damaged(one)).sortBy(_.first)
      val rounds = Iterator.fill(MostRounds)(groups(own)).takeWhile(_.nonEmpty).flatMap { round =>
        deleteAbandoned(store, bucket)
        round.flatMap { group =>
          val rewrite = new Rewrite(store, group, (_, time) => time >= cache.expiry)
          try rewrite.run()
          finally damaged ++= rewrite.damaged
        }
      }
      rounds.toVector
    }
    val spread = if (buckets(Segment.AnyBucket)) compact(Segment.AnyBucket).map(_.bucket) else Nil
    (buckets ++ spread - Segment.AnyBucket).toSeq.sorted.foreach(compact)
  }

  /** Small segments merge with those of their own size, so a row is rewritten a few times in all. Large ones merge
    * where too many overlap, and the widest first, as those are the sparsest.
    */
  private def groups(segments: Vector[Segment]): Seq[Seq[Segment]] = {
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

  private def deleteAbandoned(store: SegmentStore, bucket: Int): Unit =
    for (file <- store.unfinishedIn(bucket))
      if (System.currentTimeMillis - file.getModificationTime > Abandoned.toMillis) store.disk.discard(file.getPath)
}
