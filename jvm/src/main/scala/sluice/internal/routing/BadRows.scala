package sluice.internal.routing

import sluice.SluiceException

/** `maxErrorRatio` for the rows that no step has answered. The engine sees only one deployment's part of them. */
private[routing] final class BadRows(mostRatio: Double) {
  private var rows, bad = 0L
  private var last: Outcome = _

  /** @param others
    *   good rows to count with it
    */
  def add(result: Outcome, others: Long): Unit = {
    rows += 1 + others
    if (result.error != null) {
      bad += 1
      last = result
    }
    if (rows >= BadRows.RowsToJudge && bad > mostRatio * rows) {
      val message = s"Scoring failed: $bad of this task's first $rows rows are bad, which is more than maxErrorRatio " +
        s"($mostRatio) allows. Mend the rows, or raise that. The last of them: ${last.error.message}"
      throw new SluiceException("error-ratio", last.error.status, message, mayPass = last.mayPass)
    }
  }
}

private[routing] object BadRows {
  private val RowsToJudge = 1000

  /** For `onError=fail`. */
  def failure(row: String, result: Outcome): SluiceException = {
    val message =
      s"${result.deployment}: Could not score $row: ${result.error.message.trim.stripSuffix(".")}. To give such a row an error " +
        "and go on, set onError=keep."
    new SluiceException(result.error.kind, result.error.status, message, isLasting = true, mayPass = result.mayPass)
  }
}
