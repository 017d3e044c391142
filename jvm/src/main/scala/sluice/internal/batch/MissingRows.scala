package sluice.internal.batch

import sluice.internal.cache.{Cache, CacheReader, Disk, MergedRows, Segment, SegmentStore}

/** The wanted rows that are still to be submitted. To submit them, read them with the turn.
  *
  * @param onPending
  *   hears of each batch that has one of the wanted rows
  */
private[batch] final class MissingRows(
    cache: Cache,
    wanted: SegmentStore,
    records: Records,
    onPending: Record => Unit
) {
  private val segments = wanted.segments

  def areNone: Boolean = segments.isEmpty

  def read[T](spans: Seq[Span])(use: Iterator[Input] => T): T = {
    val own = segments.filter(segment => spans.exists(_.overlaps(segment.first, segment.last)))
    val (pending, replies) = (new PendingKeys(cache, records.all), new Replies(cache))
    val answers = new CacheReader(cache.answers, cache.usable._1, cache.usable._2)
    def isMissing(row: Input) = answers.find(row.key) == null && replies.lastTo(row.key) == null && {
      val holder = pending.holderOf(row.key)
      holder.foreach(onPending)
      holder.isEmpty
    }
    try
      MissingRows.inputsIn(cache, wanted, own) { rows =>
        use(rows.filter(row => spans.exists(_.covers(row.position)) && isMissing(row)))
      }
    finally Seq(pending, replies, answers).foreach(_.close())
  }
}

private[batch] object MissingRows {

  /** Throws afterwards if some could not be read. */
  def inputsIn[T](cache: Cache, store: SegmentStore, segments: Seq[Segment])(use: Iterator[Input] => T): T =
    closing(new MergedRows(store, segments)) { rows =>
      val result = use(rows.map(new Input(_, cache.spec.features.size)))
      if (rows.hasLostSegment)
        Disk.fail(s"A file in ${store.location} was deleted while it was read, as forget does. Run the query again.")
      for (segment <- rows.damaged.headOption)
        Disk.fail(s"${segment.path} is damaged. Restore it, or delete it, and the next run submits its rows again.")
      result
    }
}
