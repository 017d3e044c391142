package sluice

/** What a scorer has done in this application, as of the tasks that have ended.
  *
  * Rows are those of the tasks that succeeded, and include the cached and the failed ones. Requests, tokens and the
  * cost are those of all tasks. The cost is 0 without the options `price.*`. Cached tokens are part of the input, and
  * reasoning is part of the output.
  *
  * @param statuses
  *   the number of replies with each HTTP status
  */
final class Stats private[sluice] (
    val rows: Long,
    val cachedRows: Long,
    val failedRows: Long,
    val requests: Long,
    val statuses: Map[Int, Long],
    val inputTokens: Long,
    val outputTokens: Long,
    val cost: Double,
    val cachedInputTokens: Long,
    val reasoningTokens: Long
) extends Serializable {
  override def toString: String =
    s"Stats(rows=$rows, cachedRows=$cachedRows, failedRows=$failedRows, requests=$requests, " +
      s"statuses=${statuses.toSeq.sorted.map { case (status, count) => s"$status: $count" }.mkString("{", ", ", "}")}, " +
      s"inputTokens=$inputTokens, outputTokens=$outputTokens, " +
      s"cost=$cost, cachedInputTokens=$cachedInputTokens, reasoningTokens=$reasoningTokens)"
}
