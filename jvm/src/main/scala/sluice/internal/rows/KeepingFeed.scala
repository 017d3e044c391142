package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.columns.BatchWriter
import sluice.internal.frame.{FrameSpec, RowNames}
import sluice.internal.stream.Feed

/** Spark reuses the memory of its rows and batches, so what must wait for a score is copied before more is asked for. */
private[sluice] abstract class KeepingFeed(layout: RowLayout, spec: FrameSpec) extends Feed[KeptRows] {
  // One is enough, as batches leave and enter by turns, and more would escape the memory bound.
  private var spare: KeptRows = _
  private var lastSize = 0
  private var read = 0L

  protected def copyRows(batch: BatchWriter, kept: KeptRows): Unit

  final def fill(batch: BatchWriter): KeptRows = {
    val kept = if (spare == null) new KeptRows(lastSize) else spare
    spare = null
    kept.restart(read)
    copyRows(batch, kept)
    read += kept.rows
    lastSize = kept.size
    kept
  }

  final def recycle(emitted: KeptRows): Unit = spare = emitted

  final def describe(kept: KeptRows, placeInBatch: Int): String = {
    val row = kept.rowAt(placeInBatch)
    RowNames.describe(kept.indexOf(row), layout.idOf(kept.point(new UnsafeRow(layout.kept.size), row), spec))
  }
}
