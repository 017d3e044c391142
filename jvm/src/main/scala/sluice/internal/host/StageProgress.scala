package sluice.internal.host

import scala.collection.mutable

import sluice.internal.text.Figures
import sluice.internal.text.Figures.{duration, number}

/** One scorer's progress through one stage. Times are milliseconds. */
private[sluice] final class StageProgress(tasks: Int, totalRows: Option[Long], startedAt: Long) {
  import StageProgress._

  private val running = mutable.LongMap.empty[Map[Metric, Long]]
  private var finished = Map.empty[Metric, Long]
  private var finishedTasks = 0
  private var shownAt = startedAt

  def update(task: Long, counts: Map[Metric, Long]): Unit = running(task) = counts

  /** A task that failed runs again, from its first row. What it has spent stays spent. */
  def end(task: Long, counts: Map[Metric, Long], succeeded: Boolean): Unit = {
    running -= task
    for (metric <- if (succeeded) Shown else Metric.spent)
      finished += metric -> (finished.getOrElse(metric, 0L) + counts.getOrElse(metric, 0L))
    if (succeeded) finishedTasks += 1
  }

  /** Lines grow rarer, so that a job of hours fills no screen. */
  def lineIfDue(now: Long): Option[String] =
    if (now - shownAt < ((now - startedAt) / 10).max(ShortestGap).min(longestGap) || finishedTasks == tasks) None
    else {
      shownAt = now
      val rows = count(Metric.Rows)
      // The tasks that have ended show how many rows the others have.
      val guess = Some(finished.getOrElse(Metric.Rows, 0L) * tasks / finishedTasks.max(1))
      val left = totalRows.orElse(guess).filter(_ > rows && rows > 0).map { total =>
        s"about ${duration((now - startedAt) / 1000.0 * (total - rows) / rows)} left"
      }
      Some(line(now, totalRows.filter(_ >= rows).fold("")(total => s" of ${number(total)}"), left))
    }

  /** A stage that was quick gets none. */
  def lastLine(now: Long, succeeded: Boolean): Option[String] =
    if (now - startedAt < ShortestGap) None
    else
      Some(
        line(now, "", Some(s"${if (succeeded) "done in" else "stopped after"} ${duration((now - startedAt) / 1000.0)}"))
      )

  private def awaitsBatches = count(Metric.BatchedRequests) > 0 && count(Metric.Rows) == 0

  private def longestGap = if (awaitsBatches) LongestGapOfBatches else LongestGap

  private def count(metric: Metric) = finished.getOrElse(metric, 0L) + running.values.map(_.getOrElse(metric, 0L)).sum

  private def line(now: Long, ofTotal: String, ending: Option[String]): String = {
    val rate = count(Metric.Rows) * 1000.0 / (now - startedAt)
    def any(amounts: (Long, String)*) = amounts.collect {
      case (amount, name) if amount > 0 => s"${number(amount)} $name"
    }
    val parts = any(count(Metric.CachedInputTokens) -> "cached", count(Metric.ReasoningTokens) -> "reasoning")
    val tokens = if (parts.isEmpty) "tokens" else parts.mkString("tokens (", ", ", ")")
    val whereAny = any(
      count(Metric.CachedRows) -> "cached",
      count(Metric.Retries) -> "retries",
      (count(Metric.InputTokens) + count(Metric.OutputTokens)) -> tokens
    ) ++ Some(count(Metric.Cost)).filter(_ > 0).map(cost => s"cost ${Figures.money(Metric.money(cost))}")
    val always = Seq(
      s"${number(count(Metric.Rows))}$ofTotal rows",
      s"${Figures.rate(rate)} rows/s",
      s"${number(count(Metric.FailedRows))} failed"
    )
    def ofBatches = Seq(
      s"the provider's batches have ended ${number(count(Metric.EndedBatchedRequests))} of " +
        s"${number(count(Metric.BatchedRequests))} requests"
    )
    ((if (awaitsBatches) ofBatches else always) ++ whereAny ++ ending).mkString(", ")
  }
}

private[sluice] object StageProgress {

  /** Requests are not shown, but tell which stage is scoring while no row comes. */
  val Shown: Seq[Metric] =
    Seq(Metric.Rows, Metric.FailedRows, Metric.CachedRows, Metric.Requests, Metric.Retries) ++ Metric.spent ++
      Seq(Metric.BatchedRequests, Metric.EndedBatchedRequests)

  private val ShortestGap = 1000L
  private val LongestGap = 60000L
  private val LongestGapOfBatches = 600000L
}
