package sluice

/** What scoring a whole table would take, judged by a sample. Tokens are 0 where the server counts none. */
final class Estimate private[sluice] (
    val rows: Long,
    val requests: Long,
    val inputTokens: Long,
    val outputTokens: Long
) extends Serializable {
  def tokens: Long = inputTokens + outputTokens

  override def toString: String =
    s"Estimate(rows=$rows, requests=$requests, inputTokens=$inputTokens, outputTokens=$outputTokens)"
}
