package sluice.internal.batch

import scala.concurrent.duration._

import sluice.internal.host.{Metric, Metrics}
import sluice.internal.provider.Provider

/** A batch that holds some of the wanted rows, and what was last seen of it. */
private[batch] final class Watched(var record: Record, since: FiniteDuration, metrics: Metrics) {
  private var last = Option.empty[Provider.State]
  private var shownLines = Option.empty[Long]

  var dueAt: FiniteDuration = since

  def isQueued: Boolean = last.exists(_.isQueued)
  def hasEnded: Boolean = last.exists(_.hasEnded)

  /** True if this is the first sign that the provider has accepted it. */
  def see(state: Provider.State, now: FiniteDuration): Boolean = {
    val isNew = shownLines.isEmpty && (state.isQueued || state.finishedLines > 0)
    val all = record.planned.lines.toLong
    if (isNew) {
      metrics.add(Metric.BatchedRequests, all)
      shownLines = Some(0)
    }
    for (shown <- shownLines; done = if (state.hasEnded) all else state.finishedLines.min(all) if done > shown) {
      metrics.add(Metric.EndedBatchedRequests, done - shown)
      shownLines = Some(done)
    }
    last = Some(state)
    dueAt = now + QueueRoom.pollPause(now - since)
    isNew
  }
}
