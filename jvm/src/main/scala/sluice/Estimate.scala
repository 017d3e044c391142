package sluice

/** What scoring a whole table would take, judged by a sample. Tokens are 0 where the server counts none, and the
  * cost is 0 without the options `price.*`. Cached tokens are part of the input, and reasoning is part of the output.
  */
final class Estimate private[sluice] (
    val rows: Long,
    val requests: Long,
    val inputTokens: Long,
    val outputTokens: Long,
    val cost: Double,
    val cachedInputTokens: Long,
    val reasoningTokens: Long
) extends Serializable {
  def tokens: Long = inputTokens + outputTokens

  override def toString: String =
    s"Estimate(rows=$rows, requests=$requests, inputTokens=$inputTokens, outputTokens=$outputTokens, " +
      s"cost=$cost, cachedInputTokens=$cachedInputTokens, reasoningTokens=$reasoningTokens)"
}
