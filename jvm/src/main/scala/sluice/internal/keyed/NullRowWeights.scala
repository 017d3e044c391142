package sluice.internal.keyed

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.frame.FrameSpec
import sluice.internal.options.FailureOptions
import sluice.internal.rows.RowLayout

/** A partition's rows that lack a required feature all come to one task, while its good rows are spread over all. For
  * `maxErrorRatio`, each is therefore weighed against its own partition's rows: as many as it needs and no more, so that
  * it excuses no other bad row.
  */
private[keyed] final class NullRowWeights(layout: RowLayout, spec: FrameSpec) {
  private val required = layout.featureOrdinals.zip(spec.features).filter(_._2.field.required).map(_._1)
  private val originOrdinal = layout.input.indexOf(layout.kept.head)
  private val rowsForEach = math.ceil(1 / spec.settings(FailureOptions.maxErrorRatio)).toLong
  private var unusedFrom = 0L

  /** The good rows to count with this one. Rows come in the order of their origins. */
  def rowsBeside(row: UnsafeRow): Long = if (!required.exists(row.isNullAt)) 0
  else {
    val origin = row.getLong(originOrdinal)
    unusedFrom = math.max(unusedFrom, origin - KeyedScoring.rowOf(origin))
    val others = (origin - unusedFrom).min(rowsForEach - 1).max(0)
    unusedFrom += others + 1
    others
  }
}
