package sluice.internal.catalyst

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._

import sluice.internal.cache.{CacheReader, RowKeys}
import sluice.internal.columns.Details
import sluice.internal.frame.{FrameSpec, Output}
import sluice.internal.options.CacheOptions

/** Stands on one row of a task after another, in the order of their keys, and knows whether it has its result already. */
private[catalyst] final class KeyedRows(
    rows: Iterator[InternalRow],
    layout: RowLayout,
    spec: FrameSpec,
    results: ResultWriter,
    cache: Option[CacheReader]
) {
  private val keys = new RowKeys(spec, layout.featureOrdinals)
  private val condition = layout.conditionOrdinal
  private val dedupes = CacheOptions.dedupes(spec.settings)
  private val keepsErrors = spec.settings.keepsFailedRows
  private val noError = Literal(null, Output.ErrorType)
  private val ofStored = unpaid(BoundReference(1, spec.output.written, nullable = true), noError)

  /** A row's result, as a later row with the same input gets it. */
  val asRepeated: UnsafeProjection = {
    def column(i: Int) = BoundReference(i, results.schema(i).dataType, nullable = true)
    unpaid(column(0), if (keepsErrors) column(1) else noError)
  }

  private var lastKey: Array[Byte] = _
  private var lastResult: UnsafeRow = _

  /** Null after the last. */
  var row: UnsafeRow = _

  /** Null for a row that is not to be sent, or whose null feature will keep it from the model. */
  var key: Array[Byte] = _

  var isRepeat = false

  /** Whether it meets the call's condition. */
  var isNeeded = true

  advance()

  /** Null if it must come from the model. */
  def result: UnsafeRow = if (key == null) null else lastResult

  def advance(): Unit = {
    row = if (rows.hasNext) rows.next().asInstanceOf[UnsafeRow] else null
    isNeeded = row != null && (condition < 0 || row.getBoolean(condition))
    key = if (isNeeded) keys.of(row) else null
    isRepeat = dedupes && key != null && Arrays.equals(key, lastKey)
    if (key != null && !isRepeat) {
      lastKey = key
      val stored = if (cache.isEmpty) null else cache.get.find(key)
      lastResult = if (stored == null) null else ofStored(stored)
    }
  }

  /** Rows with this key may still be waiting. */
  def answered(sent: Array[Byte], result: UnsafeRow): Unit = if (sent eq lastKey) lastResult = asRepeated(result).copy()

  def isFailure(result: UnsafeRow): Boolean = keepsErrors && !result.isNullAt(1)

  private def unpaid(value: Expression, error: Expression): UnsafeProjection = {
    val details = Output.DetailsType.zipWithIndex.flatMap {
      case (member, Details.Attempts) => Seq(Literal(member.name), Literal(0))
      case (member, Details.Cached) => Seq(Literal(member.name), IsNull(error))
      case (member, _) => Seq(Literal(member.name), Literal(null, member.dataType))
    }
    UnsafeProjection.create(
      Seq(value) ++ Seq(error).filter(_ => keepsErrors) ++ Seq(CreateNamedStruct(details)).filter(_ => spec.hasDetails)
    )
  }
}
