package sluice.internal.plan

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.columnar.DefaultCachedBatch
import org.apache.spark.sql.vectorized.ColumnarBatch

import sluice.internal.columns.ScoredBatch
import sluice.internal.frame.{FrameSpec, TaskFunction}
import sluice.internal.host.Metrics
import sluice.internal.routing.{RoutedRows, TicketSource}
import sluice.internal.rows._
import sluice.internal.stream.{Pump, ScoredIterator}

/** What a task of [[SluiceScoreExec]] runs. */
private final class ScoreTask(layout: RowLayout, spec: FrameSpec, metrics: Metrics) extends Serializable {
  def fromRows: Iterator[InternalRow] => Iterator[InternalRow] =
    if (spec.isRouted)
      new TaskFunction(rows => new RoutedRows(new TicketSource(rows, layout, spec), layout, spec, metrics))
    else new TaskFunction(rows => score(new InternalRowFeed(rows, layout, spec)))

  def fromBatches: Iterator[ColumnarBatch] => Iterator[InternalRow] =
    new TaskFunction(batches => score(new ColumnarFeed(new ScanBatches(batches, layout, spec), layout, spec)))

  def fromCache: Iterator[DefaultCachedBatch] => Iterator[InternalRow] =
    new TaskFunction(batches => score(new ColumnarFeed(new CachedBatches(batches, layout, spec), layout, spec)))

  private def score(feed: KeepingFeed): Iterator[InternalRow] = {
    val results = new ResultWriter(spec, layout.keptSchema)
    new ScoredIterator[KeptRows, InternalRow](new Pump(spec.plan, feed, metrics)) {
      override protected def startOf(batch: ScoredBatch[KeptRows]): Int =
        if (batch.first == 0) 0 else batch.kept.rowAt(batch.first)

      override protected def endOf(batch: ScoredBatch[KeptRows]): Int =
        if (batch.isLast) batch.kept.rows else batch.kept.rowAt(batch.first + batch.rows)

      protected def emit(batch: ScoredBatch[KeptRows], row: Int): InternalRow = {
        val scored = results.join(batch, row)
        if (row == batch.kept.rows - 1) feed.recycle(batch.kept)
        scored
      }
    }
  }

  def checkLinkage(): Unit = {
    new InternalRowFeed(Iterator.empty, layout, spec)
    new ResultWriter(spec, layout.keptSchema)
    ()
  }
}
