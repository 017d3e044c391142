package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.types.FloatType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}
import org.apache.spark.unsafe.Platform

import sluice.internal.columns.BatchWriter
import sluice.internal.frame.FrameSpec

/** Packs float or double columns straight from a scan's batches, which spares Spark making a wide row of each. */
private[catalyst] final class ColumnarFeed(batches: Iterator[ColumnarBatch], layout: RowLayout, spec: FrameSpec)
    extends KeepingFeed(layout, spec) {
  private val ordinals = layout.featureOrdinals
  private val isFloat = layout.features.head.dataType == FloatType
  private val valueBytes = if (isFloat) 4L else 8L
  private val rowBytes = valueBytes * ordinals.length
  private val keptPart = UnsafeProjection.create(layout.kept, layout.input)

  // Each column passes over the same rows, which must stay in the first-level cache meanwhile.
  private val blockRows = math.max(16, 24 * 1024 / rowBytes.toInt)

  private var current: ColumnarBatch = _
  private var at, end = 0

  def hasNext: Boolean = {
    while (at == end && batches.hasNext) {
      current = batches.next()
      at = 0
      end = current.numRows
    }
    at < end
  }

  protected def copyRows(batch: BatchWriter, kept: KeptRows): Unit = while (hasNext && copyBlock(batch, kept)) {}

  private def copyBlock(batch: BatchWriter, kept: KeptRows): Boolean = {
    val out = batch.column(0)
    val first = at
    val start = out.values.size
    var more = true
    while (more && at < end && at - first < blockRows) {
      out.claim(ordinals.length)
      out.endList()
      more = batch.endRow(kept.add(keptPart(current.getRow(at))))
      at += 1
    }
    // The first column's values are native memory, which moves no more once all of the block is claimed.
    val address = out.values.address + start
    var i = 0
    while (i < ordinals.length) {
      val column = current.column(ordinals(i))
      if (isFloat) copyFloats(column, first, address + i * valueBytes)
      else copyDoubles(column, first, address + i * valueBytes)
      i += 1
    }
    more
  }

  private def copyFloats(column: ColumnVector, first: Int, address: Long): Unit = {
    val hasNull = column.hasNull
    val until = at
    var row = first
    var to = address
    while (row < until) {
      Platform.putFloat(null, to, if (hasNull && column.isNullAt(row)) Float.NaN else column.getFloat(row))
      to += rowBytes
      row += 1
    }
  }

  private def copyDoubles(column: ColumnVector, first: Int, address: Long): Unit = {
    val hasNull = column.hasNull
    val until = at
    var row = first
    var to = address
    while (row < until) {
      Platform.putDouble(null, to, if (hasNull && column.isNullAt(row)) Double.NaN else column.getDouble(row))
      to += rowBytes
      row += 1
    }
  }
}
