package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.vectorized.ColumnarBatch

import sluice.internal.columns.ScoredBatch
import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics
import sluice.internal.stream.{Pump, ScoredIterator}

/** What a task of [[SluiceScoreExec]] runs. */
private final class ScoreTask(layout: RowLayout, spec: FrameSpec, metrics: Metrics) extends Serializable {
  def fromRows: Iterator[InternalRow] => Iterator[InternalRow] =
    new TaskFunction(rows => score(new InternalRowFeed(rows, layout, spec)))

  def fromBatches: Iterator[ColumnarBatch] => Iterator[InternalRow] =
    new TaskFunction(batches => score(new ColumnarFeed(batches, layout, spec)))

  private def score(feed: KeepingFeed): Iterator[InternalRow] = {
    val writer = new ScoredRowWriter(feed.keptSchema, spec)
    new ScoredIterator[KeptRows, InternalRow](new Pump(spec.plan, feed, metrics)) {
      override protected def rowsOf(batch: ScoredBatch[KeptRows]): Int = batch.kept.rows

      protected def emit(batch: ScoredBatch[KeptRows], row: Int): InternalRow = {
        val scored = writer.write(batch, row)
        if (row == batch.kept.rows - 1) feed.recycle(batch.kept)
        scored
      }
    }
  }

  def checkLinkage(): Unit = {
    new ScoredRowWriter(new InternalRowFeed(Iterator.empty, layout, spec).keptSchema, spec)
    ()
  }
}
