package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.vectorized.ColumnarBatch

import sluice.internal.frame.FrameSpec

/** A partition that comes as batches of columns. */
private[sluice] trait ColumnBatches {

  /** They read the current batch. */
  def copiers: Array[ColumnCopier]

  def hasNext: Boolean

  /** Goes to the next batch, and gives the number of its rows. */
  def next(): Int

  /** What waits for a row's score. Each row is asked for once, in order. */
  def kept(row: Int): UnsafeRow
}

private[sluice] final class ScanBatches(batches: Iterator[ColumnarBatch], layout: RowLayout, spec: FrameSpec)
    extends ColumnBatches {
  private val keptPart = UnsafeProjection.create(layout.kept, layout.input)
  private var current: ColumnarBatch = _

  val copiers: Array[ColumnCopier] = ColumnCopier.all(spec, layout.featureOrdinals)

  def hasNext: Boolean = batches.hasNext

  def next(): Int = {
    current = batches.next()
    copiers.foreach(_.begin(current))
    current.numRows
  }

  def kept(row: Int): UnsafeRow = keptPart(current.getRow(row))
}
