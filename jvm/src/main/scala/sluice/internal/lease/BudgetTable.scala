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
      val wanted = use.waiting + 2 * (use.requests - own.use.requests).max(0)
      own.use = use
      own.number = number
      own.activeUntil = now + LeaseTable.Term
      own.requests = use.requests
      own.tokens = use.tokens
      allow(own, wanted, accounts.values.filter(_.activeUntil > now).toVector)
    }
  }

  def removeExecutor(executor: String): Unit =
    for ((holder, account) <- accounts if holder.executor == executor) account.activeUntil = Duration.Zero

  private def allow(own: Account, wanted: Long, active: Vector[Account]): BudgetGrant = {
    val use = own.use
    val freeRequests = use.limit.requests.getOrElse(Long.MaxValue) - accounts.valuesIterator.map(_.requests).sum
    val freeTokens = use.limit.tokens.fold(Double.MaxValue)(_ - accounts.valuesIterator.map(_.tokens).sum)
    val sharers = active.count(_.use.waiting > 0).max(1)
    if (freeRequests > 0 && freeTokens > 0 && wanted > 0) {
      own.requests += wanted.min((freeRequests - 1) / sharers + 1)
      val usual = (use.tokens / use.requests.max(1)).max(1)
      own.tokens += (if (use.limit.tokens.isEmpty) Double.MaxValue else (wanted * usual).min(freeTokens / sharers))
    }
    val isSpent = use.waiting > 0 && !active.exists(_.mayGiveBack)
    val refusal =
      if (freeRequests <= 0) use.limit.requests.map(spent("budgetRequests", _))
      else use.limit.tokens.map(spent("budgetTokens", _))
    BudgetGrant(use.limit.id, own.requests, own.tokens, refusal.filter(_ => isSpent))
  }

  private def spent(option: String, limit: Long) =
    s"this scorer has used up $option ($limit) in this application, and rows are left. Raise that, or score fewer " +
      "rows: estimate tells what a table takes."
}
