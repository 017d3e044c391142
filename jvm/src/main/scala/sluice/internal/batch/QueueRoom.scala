package sluice.internal.batch

import scala.concurrent.duration._

/** Decides when the next batch may go, and how large it may be, by what the provider has said of its queue. Sizes are
  * guesses of input tokens.
  */
private[sluice] final class QueueRoom {
  import QueueRoom._

  private var queueTokens, batchTokens, mostTokens = Double.PositiveInfinity
  private var accepted = 0
  private var pause = FirstPause
  private var fullSince = Option.empty[FiniteDuration]

  /** No batch goes before this. */
  var opensAt: FiniteDuration = Duration.Zero

  /** The most tokens of a batch that may go now.
    *
    * @param undecided
    *   the batches that the provider may yet refuse. There may be as many as it has accepted in a row.
    * @param queued
    *   the tokens of all that have not ended
    */
  def room(now: FiniteDuration, undecided: Int, queued: Double): Option[Double] =
    if (now < opensAt || undecided >= accepted.max(1) || queued > queueTokens / 2) None
    else Some(mostTokens.min(batchTokens).min(queueTokens - queued))

  def onAccepted(): Unit = {
    accepted += 1
    mostTokens *= Regrowth
    pause = FirstPause
    fullSince = None
  }

  /** One of the job's own has left the queue. */
  def onEnded(now: FiniteDuration): Unit = {
    opensAt = opensAt.min(now)
    fullSince = None
  }

  def onTooLarge(tokens: Double): Unit = batchTokens = tokens / 2

  /** @param isAlone
    *   none of the job's own is in the queue, so either others fill it or the guess is too low
    */
  def onFull(refused: Refused, isAlone: Boolean, now: FiniteDuration): Unit = {
    accepted = 0
    for (limit <- StatedLimit.findFirstMatchIn(refused.words))
      queueTokens = Margin * limit.group(1).replace(",", "").toDouble
    if (refused.tokens <= queueTokens || refused.lines == 1) {
      if (isAlone) mostTokens = refused.tokens / 2
      fullSince = fullSince.orElse(Some(now))
      opensAt = now + pause.max(refused.retryAfter)
      pause = (pause * 2).min(LongestPause)
    }
  }

  /** Any batch of someone else's would have ended by now. */
  def isHopeless(now: FiniteDuration): Boolean = fullSince.exists(now - _ > Patience)
}

private[sluice] object QueueRoom {
  private val StatedLimit = """(?i)limit\b[^\d"]{0,12}(\d[\d,]*) (?:enqueued )?tokens""".r
  private val Margin = 0.9
  private val Regrowth = 1.25
  private val FirstPause = 1.minute
  private val LongestPause = 1.hour
  private val Patience = 2.days

  final case class Refused(lines: Int, tokens: Double, words: String, retryAfter: FiniteDuration = Duration.Zero)

  def saysFull(words: String): Boolean = words.contains("token_limit_exceeded")

  /** The time until the next look at a batch that has been watched for this long. */
  def pollPause(watched: FiniteDuration): FiniteDuration =
    watched.max(5.seconds).min((watched / 20).max(1.minute)).min(10.minutes)
}
