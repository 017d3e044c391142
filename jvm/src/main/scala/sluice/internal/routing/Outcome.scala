package sluice.internal.routing

import java.util.Locale

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.unsafe.types.UTF8String

import sluice.ScoreError
import sluice.internal.columns.Details._

/** A row's score or its error, in Spark's internal form.
  *
  * @param details
  *   by their place in `Details`. Empty for a row that is not needed.
  * @param mayPass
  *   the error may be the service's fault
  */
private[sluice] final case class Outcome(
    score: Any,
    error: ScoreError,
    details: Map[Int, Any],
    bytes: Int = 0,
    mayPass: Boolean = false
) {
  def confidence: Any = details.getOrElse(Confidence, null)
  def deployment: Any = details.getOrElse(Deployment, null)

  /** A refusal costs nothing, and a deployment that is being deleted refuses good rows while it answers others. */
  def isWorthAnotherTry: Boolean = error != null && (mayPass || error.kind == "rejected")

  /** An answer that is not sure enough becomes an error. */
  def judged(least: Option[Double]): Outcome = (confidence, least) match {
    case (own: Double, Some(bound)) if own < bound && error == null =>
      val shown = "%.3f".formatLocal(Locale.ROOT, math.floor(1000 * own) / 1000)
      val message = s"the answer has the confidence $shown, which is below minConfidence ($bound)."
      copy(score = null, error = ScoreError("uncertain", None, message))
    case _ => this
  }

  /** With what an earlier deployment has spent on the row. */
  def after(earlier: Outcome): Outcome = if (earlier == null) this
  else
    copy(details = details ++ Outcome.Spent.flatMap { member =>
      earlier.details.get(member).map(before => member -> details.get(member).fold(before)(Outcome.sum(before, _)))
    })

  /** As a later row with the same input gets it. */
  def repeated: Outcome = Outcome.unpaid(score, error, confidence, deployment).copy(bytes = bytes)

  def errorRow: InternalRow =
    if (error == null) null
    else
      InternalRow(
        UTF8String.fromString(error.kind),
        error.status.map(Int.box).orNull,
        UTF8String.fromString(error.message)
      )

  def detailsRow(size: Int): InternalRow =
    if (details.isEmpty) null else new GenericInternalRow(Array.tabulate[Any](size)(details.getOrElse(_, null)))
}

private[sluice] object Outcome {
  private val Spent = Seq(Attempts, Latency, InputTokens, OutputTokens, Cost, CachedInputTokens, ReasoningTokens)

  /** Of a row that does not meet its call's condition. */
  val Unneeded: Outcome = Outcome(null, null, Map.empty)

  /** Of a row that has no answer and may not be sent. */
  val Missing: Outcome = Outcome(null, null, Map(Attempts -> 0, Cached -> false))

  def unpaid(score: Any, error: ScoreError, confidence: Any = null, deployment: Any = null): Outcome = Outcome(
    score,
    error,
    Map(Attempts -> 0, Cached -> (error == null), Confidence -> confidence, Deployment -> deployment)
  )

  /** Reads what `errorRow` has written. */
  def errorIn(row: InternalRow, ordinal: Int): ScoreError = Option(row.getStruct(ordinal, 3)).map { error =>
    ScoreError(error.getString(0), if (error.isNullAt(1)) None else Some(error.getInt(1)), error.getString(2))
  }.orNull

  private def sum(one: Any, other: Any): Any = (one, other) match {
    case (a: Int, b: Int) => a + b
    case (a: Long, b: Long) => a + b
    case _ => one.asInstanceOf[Double] + other.asInstanceOf[Double]
  }
}
