package sluice.internal.rows

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

import sluice.internal.columns.BatchWriter
import sluice.internal.frame.FrameSpec

private[sluice] final class InternalRowFeed(rows: Iterator[InternalRow], layout: RowLayout, spec: FrameSpec)
    extends KeepingFeed(layout, spec) {
  private val writers = FeatureWriter.all(spec, layout.featureOrdinals)
  private val keepsAll = layout.kept.map(_.exprId) == layout.input.map(_.exprId)
  private val keptPart = if (keepsAll) null else UnsafeProjection.create(layout.kept, layout.input)
  private lazy val toUnsafe = UnsafeProjection.create(layout.input, layout.input)
  private val condition = layout.conditionOrdinal
  private var isOpen = true

  // A codegen stage adds its whole duration to its metric each time that it says no, so it is asked no further.
  def hasNext: Boolean = {
    isOpen = isOpen && rows.hasNext
    isOpen
  }

  protected def copyRows(batch: BatchWriter, kept: KeptRows): Unit = {
    var more = true
    while (more) {
      val row = rows.next() match {
        case unsafe: UnsafeRow => unsafe
        case other => toUnsafe(other)
      }
      val isSent = condition < 0 || row.getBoolean(condition)
      if (isSent) FeatureWriter.writeRow(writers, row, batch)
      val waiting = if (keepsAll) row else keptPart(row)
      val bytes = if (isSent) kept.add(waiting) else kept.addUnsent(waiting, KeptRows.Unsent)
      more = batch.endRows(if (isSent) 1 else 0, bytes.toLong) && hasNext
    }
  }
}
