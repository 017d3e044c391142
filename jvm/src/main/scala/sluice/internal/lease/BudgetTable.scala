package sluice.internal.lease

import scala.collection.mutable
import scala.concurrent.duration._

/** Shares out one scorer's budget. Times are those of the driver's monotonic clock.
  *
  * What a holder is allowed counts as spent until it reports otherwise, so the sum never passes the budget, whatever
  * becomes of the holders and the messages. Each is allowed little more than it needs, so little dies with it.
  */
private[sluice] final class BudgetTable {
  private final class Account(var use: BudgetUse) {
    var requests = 0L
    var tokens = 0.0
    var number = 0L
    var activeUntil: FiniteDuration = Duration.Zero

    def mayGiveBack: Boolean = use.inFlight > 0 || requests > use.requests
  }

  private val accounts = mutable.Map.empty[LeaseHolder, Account]

  /** @param number
    *   grows with each of the holder's reports
    */
  def renew(holder: LeaseHolder, number: Long, use: BudgetUse, now: FiniteDuration): BudgetGrant = {
    val own = accounts.getOrElseUpdate(holder, new Account(use))
    if (number <= own.number) BudgetGrant(use.limit.id, 0, 0, None)
    else {
      val coming = 2 * (use.requests - own.use.requests).max(0)
      own.use = use
      own.number = number
      own.activeUntil = now + LeaseTable.Term
      own.requests = use.requests
      own.tokens = use.tokens
      allow(own, coming, accounts.values.filter(_.activeUntil > now).toVector)
    }
  }

  def removeExecutor(executor: String): Unit =
    for ((holder, account) <- accounts if holder.executor == executor) account.activeUntil = Duration.Zero

  /** @param coming
    *   the requests that it may get before its next report, beside those that wait
    */
  private def allow(own: Account, coming: Long, active: Vector[Account]): BudgetGrant = {
    val use = own.use
    val freeRequests = use.limit.requests.getOrElse(Long.MaxValue) - accounts.valuesIterator.map(_.requests).sum
    val freeTokens = use.limit.tokens.fold(Double.MaxValue)(_ - accounts.valuesIterator.map(_.tokens).sum)
    val sharers = active.count(_.use.waiting > 0).max(1)
    def isQuiet = !active.exists(_.mayGiveBack)
    if (freeRequests > 0 && freeTokens > 0 && use.waiting + coming > 0) {
      if (freeTokens >= use.reserve) {
        val wanted = use.waiting * use.reserve + coming * use.tokens / use.requests.max(1)
        own.requests += (use.waiting + coming).min((freeRequests - 1) / sharers + 1)
        own.tokens += (if (use.limit.tokens.isEmpty) freeTokens else wanted.min(freeTokens / sharers).max(use.reserve))
      } else if (use.waiting > 0 && freeTokens >= use.leastLeft && isQuiet) {
        // The reserve is a guess then, and one request at a time may risk it.
        own.requests += 1
        own.tokens += use.reserve
      }
    }
    val refusal =
      if (freeRequests <= 0) use.limit.requests.map(spent("budgetRequests", _))
      else use.limit.tokens.map(spent("budgetTokens", _) + tooDear(use, freeTokens))
    BudgetGrant(use.limit.id, own.requests, own.tokens, refusal.filter(_ => use.waiting > 0 && isQuiet))
  }

  private def tooDear(use: BudgetUse, free: Double) =
    if (free < 1) ""
    else s" A request may cost up to ${use.leastLeft.toLong} tokens, with any maxTokens, and ${free.toLong} are left."

  private def spent(option: String, limit: Long) =
    s"this scorer has used up $option ($limit) in this application, and rows are left. Raise that, or score fewer " +
      "rows: estimate tells what a table takes."
}
