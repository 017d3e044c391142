package sluice.internal.rows

import java.util.Arrays

import sluice.internal.columns.BatchWriter
import sluice.internal.frame.FrameSpec

/** Copies features from batches of columns, a block of rows at a time, which spares Spark making a wide row of each. */
private[sluice] final class ColumnarFeed(batches: ColumnBatches, layout: RowLayout, spec: FrameSpec)
    extends KeepingFeed(layout, spec) {
  private val copiers = batches.copiers
  private val fixedBytes = copiers.map(_.fixedBytes).sum
  private val rowBytes = new Array[Long](ColumnCopier.BlockRows)
  // Where rows are large, few fit a batch, and measuring a whole block for each would be wasted.
  private var blockRows = 16

  private var at, end = 0

  def hasNext: Boolean = {
    while (at == end && batches.hasNext) {
      end = batches.next()
      at = 0
    }
    at < end
  }

  protected def copyRows(batch: BatchWriter, kept: KeptRows): Unit = while (hasNext && copyBlock(batch, kept)) {}

  private def copyBlock(batch: BatchWriter, kept: KeptRows): Boolean = {
    val most = math.min(math.min(end - at, batch.rowsLeft), blockRows)
    Arrays.fill(rowBytes, 0, most, fixedBytes)
    copiers.foreach(_.measure(at, most, rowBytes))
    var bytesLeft = batch.bytesLeft
    var keptBytes = 0L
    var rows = 0
    while (rows == 0 || (rows < most && bytesLeft > 0)) {
      val size = kept.add(batches.kept(at + rows))
      keptBytes += size
      bytesLeft -= size + rowBytes(rows)
      rows += 1
    }
    if (rows == blockRows || rows < most) blockRows = math.min(2 * rows, rowBytes.length)
    var i = 0
    while (i < copiers.length) {
      copiers(i).copy(at, rows, batch.column(i))
      i += 1
    }
    at += rows
    batch.endRows(rows, keptBytes) && bytesLeft > 0
  }
}
