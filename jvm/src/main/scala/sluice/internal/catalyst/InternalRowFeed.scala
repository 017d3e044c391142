package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.{StructField, StructType}

import sluice.internal.{BatchWriter, Feed}
import sluice.internal.frame.{FrameSpec, RowNames}

/** Spark reuses a row's memory for the next, so each is copied out before another is asked for. */
private[catalyst] final class InternalRowFeed(rows: Iterator[InternalRow], layout: RowLayout, spec: FrameSpec)
    extends Feed[KeptRows] {
  val keptSchema: StructType = StructType(layout.kept.map(column => StructField(column.name, column.dataType)))

  private val writers = {
    val ordinals = layout.input.map(_.exprId).zipWithIndex.toMap
    FeatureWriter.all(spec, layout.features.map(feature => ordinals(feature.exprId)).toArray)
  }
  private val keepsAll = layout.kept.map(_.exprId) == layout.input.map(_.exprId)
  private val keptPart = if (keepsAll) null else UnsafeProjection.create(layout.kept, layout.input)
  private lazy val toUnsafe = UnsafeProjection.create(layout.input, layout.input)

  // One is enough, as batches leave and enter by turns, and more would escape the memory bound.
  private var spare: KeptRows = _
  private var lastSize = 0
  private var read = 0L

  def hasNext: Boolean = rows.hasNext

  def fill(batch: BatchWriter): KeptRows = {
    val kept = if (spare == null) new KeptRows(lastSize) else spare
    spare = null
    kept.restart(read)
    var more = true
    while (more) {
      val row = rows.next() match {
        case unsafe: UnsafeRow => unsafe
        case other => toUnsafe(other)
      }
      var i = 0
      while (i < writers.length) {
        writers(i).write(row, batch.column(i))
        i += 1
      }
      more = batch.endRow(kept.add(if (keepsAll) row else keptPart(row))) && rows.hasNext
    }
    read += batch.rows
    lastSize = kept.size
    kept
  }

  def recycle(emitted: KeptRows): Unit = spare = emitted

  def describe(kept: KeptRows, row: Int): String = {
    val values = kept.point(new UnsafeRow(keptSchema.length), row)
    val id = RowNames.idColumn(keptSchema, spec).map(i => keptSchema(i).name -> values.get(i, keptSchema(i).dataType))
    RowNames.describe(kept.indexOf(row), id)
  }
}
