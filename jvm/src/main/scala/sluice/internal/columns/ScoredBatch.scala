package sluice.internal.columns

import java.nio.ByteBuffer

import sluice.ScoreError
import sluice.internal.wire
import sluice.internal.text.Utf8

/** A settled batch and what its feed kept for it. Valid until the pump's next batch.
  *
  * An ordered batch may come in consecutive parts. A part's rows count from `first`, and `kept` is that of them all.
  */
private[sluice] final class ScoredBatch[Kept] private[internal] (
    val kept: Kept,
    outputs: Vector[Field],
    result: wire.Result,
    message: ByteBuffer
) {
  val first: Int = result.firstRow.toInt
  val rows: Int = result.rows.toInt
  val isLast: Boolean = result.isLast

  val columns: Array[ColumnReader] = ColumnReader.all(outputs, result, message)

  val failedRows: Int = result.failuresLength

  private val errors = if (failedRows == 0) null else new Array[ScoreError](rows)
  if (errors != null) (0 until failedRows).foreach { i =>
    val failure = result.failures(i)
    errors(failure.row) = ScoreError(failure.kind, ScoredBatch.status(failure), Utf8(failure.messageAsByteBuffer))
  }

  private lazy val passing = (0 until failedRows).map(result.failures(_)).filter(_.mayPass).map(_.row).toSet

  /** Whether another attempt may spare the row its error. */
  def mayPass(row: Int): Boolean = failedRows > 0 && passing(row)

  private val skipped = if (result.skippedLength == 0) null else new Array[Boolean](rows)
  if (skipped != null) (0 until result.skippedLength).foreach(i => skipped(result.skipped(i).toInt) = true)

  /** False for a row that failed, and for one that was skipped for a null feature. */
  def hasScore(row: Int): Boolean = error(row) == null && (skipped == null || !skipped(row))

  /** A Double, or null where none was asked for. */
  def confidence(row: Int): Any = if (outputs.last ne Details.field) null
  else Some(columns.last.children(Details.Confidence)).filterNot(_.isNull(row)).fold[Any](null)(_.getDouble(row))

  /** Null unless the row failed, in which case its columns are null. */
  def error(row: Int): ScoreError = if (errors == null) null else errors(row)
}

private[internal] object ScoredBatch {
  def status(failure: wire.Failure): Option[Int] = Some(failure.status).filter(_ != 0)
}
