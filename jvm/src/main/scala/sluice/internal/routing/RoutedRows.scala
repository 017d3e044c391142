package sluice.internal.routing

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner

import sluice.SluiceException
import sluice.internal.columns.Details
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Host, Metric, Metrics}
import sluice.internal.options.FailureOptions
import sluice.internal.rows.RowLayout

/** What a task emits for a scorer with deployments, a fallback or `minConfidence`: each kept row with its result. */
private[sluice] final class RoutedRows(source: TicketSource, layout: RowLayout, spec: FrameSpec, metrics: Metrics)
    extends Iterator[InternalRow] {
  SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
  Host.current.currentTask.lastingFailure.foreach(throw _)
  Host.current.currentTask.keepLastingFailure(keepsAny = false)

  private val router = new Router(source, spec, layout.featureOrdinals, metrics)
  private val badRows = new BadRows(spec.settings(FailureOptions.maxErrorRatio))
  private val schema = spec.added("score")
  private val (keepsErrors, detailsSize) = (spec.settings.keepsFailedRows, spec.detailsField.children.size)
  private val (keptPart, toUnsafe) =
    (UnsafeProjection.create(layout.kept, layout.input), UnsafeProjection.create(schema))
  private val joiner = GenerateUnsafeRowJoiner.create(layout.keptSchema, schema)

  private var rows, cachedRows, failedRows = 0L
  private var reportedAt = System.nanoTime()
  private var hasEnded = false

  // A limit may stop the task before its last row.
  Host.current.currentTask.onCompletion(() => report())

  def hasNext: Boolean = {
    if (!hasEnded && !router.hasNext) {
      hasEnded = true
      report()
      source.finish()
    }
    !hasEnded
  }

  def next(): InternalRow = {
    val ticket = router.next()
    val result = ticket.result
    if (result ne Outcome.Unneeded) count(result, source.rowsBeside(ticket))
    val added = Seq(result.score) ++ Seq(result.errorRow).filter(_ => keepsErrors) ++
      Seq(result.detailsRow(detailsSize)).filter(_ => spec.hasDetails)
    joiner.join(keptPart(ticket.row), toUnsafe(InternalRow.fromSeq(added)))
  }

  private def count(result: Outcome, others: Long): Unit = {
    badRows.add(result, others)
    rows += 1
    if (result.error != null) failedRows += 1
    else if (result.details.get(Details.Cached).contains(true)) cachedRows += 1
    if (System.nanoTime() - reportedAt > RoutedRows.ReportNanos) report()
  }

  private def report(): Unit = {
    val now = System.nanoTime()
    metrics.add(Metric.Rows, rows)
    metrics.add(Metric.CachedRows, cachedRows)
    metrics.add(Metric.FailedRows, failedRows)
    metrics.add(Metric.StreamTime, now - reportedAt)
    rows = 0
    cachedRows = 0
    failedRows = 0
    reportedAt = now
  }
}

private object RoutedRows {
  private val ReportNanos = 200L * 1000 * 1000
}
