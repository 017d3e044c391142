package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.catalyst.expressions.codegen._
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.types.UTF8String

import sluice.ScoreError
import sluice.internal.columns.ScoredBatch
import sluice.internal.frame.{FrameSpec, Output}

/** Writes a row of a score, its error and its details. The row that it returns is overwritten by the next.
  *
  * @param kept
  *   the columns that come before those. Joining two rows would copy the score once more.
  */
private[sluice] final class ResultWriter(spec: FrameSpec, kept: StructType = new StructType) {
  val schema: StructType = spec.added("score")
  private val hasErrorColumn = spec.settings.keepsFailedRows
  private val first = kept.length
  private val end = first + schema.length
  private val added = new UnsafeRowWriter(end)
  private val prefix = new RowPrefix(kept, added, end)
  private val errorStruct = new UnsafeRowWriter(added, Output.ErrorType.length)

  private val isStruct = spec.output.dataType.isInstanceOf[StructType]
  private val scoreParent = if (isStruct) new UnsafeRowWriter(added, spec.output.fields.size) else added
  private val outputs = spec.output.fields.map(new OutputWriter(_, scoreParent, spec.output)).toArray
  private val details = if (spec.hasDetails) new OutputWriter(spec.detailsField, added, spec.output) else null

  /** For a row that is not sent, where no columns are kept. */
  val nulls: UnsafeRow = {
    prefix.writeNone()
    withNulls().copy()
  }

  def write(batch: ScoredBatch[_], row: Int): UnsafeRow = {
    prefix.writeNone()
    withResult(batch, row)
  }

  /** The kept row at `index` of a block, with its result from `batch`. */
  def join(batch: ScoredBatch[KeptRows], index: Int): UnsafeRow = {
    batch.kept.copyTo(prefix, index)
    val place = batch.kept.placeInBatch(index)
    if (place == KeptRows.Unsent) withNulls() else withResult(batch, place - batch.first)
  }

  private def withNulls() = {
    (first until end).foreach(added.setNullAt)
    added.getRow
  }

  private def withResult(batch: ScoredBatch[_], row: Int) = {
    if (!batch.hasScore(row)) added.setNullAt(first)
    else if (isStruct) writeStruct(batch, row)
    else outputs(0).write(batch.columns(0), row, first)
    if (hasErrorColumn) writeError(batch.error(row))
    if (details != null) details.write(batch.columns.last, row, end - 1)
    added.getRow
  }

  private def writeStruct(batch: ScoredBatch[_], row: Int): Unit = {
    val start = added.cursor
    scoreParent.resetRowWriter()
    var i = 0
    while (i < outputs.length) {
      outputs(i).write(batch.columns(i), row, i)
      i += 1
    }
    added.setOffsetAndSizeFromPreviousCursor(first, start)
  }

  private def writeError(error: ScoreError): Unit =
    if (error == null) added.setNullAt(first + 1)
    else {
      val start = added.cursor
      errorStruct.resetRowWriter()
      errorStruct.write(0, UTF8String.fromString(error.kind))
      error.status.fold(errorStruct.setNullAt(1))(errorStruct.write(1, _))
      errorStruct.write(2, UTF8String.fromString(error.message))
      added.setOffsetAndSizeFromPreviousCursor(first + 1, start)
    }
}
