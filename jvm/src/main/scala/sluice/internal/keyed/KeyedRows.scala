package sluice.internal.keyed

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.DoubleType

import sluice.internal.batch.{LineReply, Replies}
import sluice.internal.cache.{ParquetFiles, TaskCache}
import sluice.internal.columns.Details
import sluice.internal.frame.{FrameSpec, Output}
import sluice.internal.options.CacheOptions
import sluice.internal.rows.{ResultWriter, RowLayout}

/** Stands on one row of a task after another, in the order of their keys, and knows whether it has its result already. */
private[keyed] final class KeyedRows(
    rows: Iterator[InternalRow],
    layout: RowLayout,
    spec: FrameSpec,
    keys: RowKeys,
    results: ResultWriter,
    cache: Option[TaskCache],
    replies: Option[Replies]
) {
  private val condition = layout.conditionOrdinal
  private val keepsErrors = spec.settings.keepsFailedRows
  private val noScore = Literal(null, spec.output.written)
  private val noError = Literal(null, Output.ErrorType)
  private val noConfidence = Literal(null, DoubleType)
  private lazy val ofAnswer = unpaid(
    BoundReference(TaskCache.Value, noScore.dataType, nullable = true),
    noError,
    BoundReference(ParquetFiles.Confidence, DoubleType, nullable = true)
  )
  private lazy val ofError = unpaid(noScore, BoundReference(TaskCache.Value, noError.dataType, nullable = true))

  /** A row's result, as a later row with the same input gets it. */
  lazy val asRepeated: UnsafeProjection = {
    def column(i: Int) = BoundReference(i, results.schema(i).dataType, nullable = true)
    val confidence =
      if (spec.hasDetails) GetStructField(column(results.schema.size - 1), Details.Confidence) else noConfidence
    unpaid(column(0), if (keepsErrors) column(1) else noError, confidence)
  }

  /** The result of a row that has no answer and may not be sent. Null where rows are sent. */
  val missing: UnsafeRow =
    if (CacheOptions.sendsNothing(spec.settings)) unpaid(noScore, noError, isAnswer = false)(InternalRow.empty)
    else null

  private var lastKey: Array[Byte] = _
  private var lastResult: UnsafeRow = _
  private var lastReply: LineReply = _

  /** Null after the last. */
  var row: UnsafeRow = _

  /** Null for a row that is not to be sent, or whose null feature will keep it from the model. */
  var key: Array[Byte] = _

  var isRepeat = false

  /** Whether it meets the call's condition. */
  var isNeeded = true

  advance()

  /** Null if it must come from the model. */
  def result: UnsafeRow = if (key == null || lastResult == null) missing else lastResult

  def hasReplies: Boolean = replies.nonEmpty

  /** What a provider's batch has said to it, or null. */
  def reply: LineReply = if (key == null) null else lastReply

  def advance(): Unit = {
    row = if (rows.hasNext) rows.next().asInstanceOf[UnsafeRow] else null
    isNeeded = row != null && (condition < 0 || row.getBoolean(condition))
    key = if (isNeeded) keys.of(row) else null
    isRepeat = key != null && Arrays.equals(key, lastKey)
    if (key != null && !isRepeat) {
      lastKey = key
      lastResult = if (cache.isEmpty) null else stored(cache.get)
    }
  }

  /** Rows with this key may still be waiting. */
  def answered(sent: Array[Byte], result: UnsafeRow): Unit = if (sent eq lastKey) lastResult = asRepeated(result).copy()

  def isFailure(result: UnsafeRow): Boolean = keepsErrors && !result.isNullAt(1)

  // The error comes first, since another DataFrame may have got an answer after this one showed its error.
  private def stored(in: TaskCache): UnsafeRow = {
    val error = in.errorOf(key)
    lastReply = if (error == null && hasReplies) replies.get.lastTo(key) else null
    val answer = if (error == null && lastReply == null) in.answerTo(key) else null
    if (error != null) ofError(error)
    else if (answer != null) ofAnswer(answer)
    else if (in.isSending || missing != null || hasReplies) null
    else {
      in.beginSending()
      stored(in)
    }
  }

  private def unpaid(
      value: Expression,
      error: Expression,
      confidence: Expression = noConfidence,
      isAnswer: Boolean = true
  ): UnsafeProjection = {
    val details = spec.detailsType.zipWithIndex.flatMap {
      case (member, Details.Attempts) => Seq(Literal(member.name), Literal(0))
      case (member, Details.Cached) => Seq(Literal(member.name), if (isAnswer) IsNull(error) else Literal(false))
      case (member, Details.Confidence) => Seq(Literal(member.name), confidence)
      case (member, _) => Seq(Literal(member.name), Literal(null, member.dataType))
    }
    UnsafeProjection.create(
      Seq(value) ++ Seq(error).filter(_ => keepsErrors) ++ Seq(CreateNamedStruct(details)).filter(_ => spec.hasDetails)
    )
  }
}
