package sluice.internal.batch

import sluice.SluiceException
import sluice.internal.lease.{JobLimits, Lump}
import sluice.internal.options.Settings

private[batch] final case class Amount(requests: Long = 0, tokens: Double = 0, cost: Double = 0) {
  def +(other: Amount): Amount = Amount(requests + other.requests, tokens + other.tokens, cost + other.cost)
}

/** A scorer's budget, which the driver keeps. A batch reserves all that it can cost, under its own name. A
  * reserve outlasts its task, so it is made only for a request that is about to leave.
  */
private[batch] final class Purse(settings: Settings) {
  private val limit = JobLimits.budget(settings)

  def hasLimit: Boolean = limit.nonEmpty

  /** Throws if it does not fit, and takes nothing. */
  def check(most: Amount): Unit = demand("", most, Lump.Check)

  def reserve(name: String, most: Amount): Unit = demand(name, most, Lump.Reserve)

  /** In place of the reserve, if this application made one. */
  def bill(name: String, used: Amount): Unit = { tell(name, used, Lump.Bill); () }

  private def demand(name: String, most: Amount, kind: Lump.Kind): Unit = {
    if (most.tokens.isInfinite && limit.exists(own => own.tokens.nonEmpty || own.cost.nonEmpty))
      throw new SluiceException(
        "budget",
        None,
        "A batch cannot be stopped at a budget, so the most that it can cost must be known. Set maxTokens."
      )
    for (refusal <- tell(name, most, kind)) throw new SluiceException("budget", None, refusal)
  }

  private def tell(name: String, amount: Amount, kind: Lump.Kind): Option[String] = limit.flatMap { own =>
    val lump = Lump(own, name, amount.requests, amount.tokens, amount.cost, kind)
    JobLimits.leaseClientFor(settings).get.ask(JobLimits.claim(settings), lump)
  }
}
