package sluice.internal.lease

import scala.collection.mutable
import scala.concurrent.duration._

import sluice.internal.text.Figures

/** Shares out one scorer's budget. Times are those of the driver's monotonic clock.
  *
  * What a holder is allowed counts as spent until it reports otherwise, so the sum never passes the budget, whatever
  * becomes of the holders and the messages. Each is allowed little more than it needs, so little dies with it.
  */
private[sluice] final class BudgetTable {
  import BudgetTable._

  private final class Account(var use: BudgetUse) {
    var requests = 0L
    val amounts: mutable.Map[Measure, Double] = mutable.Map(Measures.map(_ -> 0.0): _*)
    var number = 0L
    var activeUntil: FiniteDuration = Duration.Zero

    def mayGiveBack: Boolean = use.inFlight > 0 || requests > use.requests
  }

  private val accounts = mutable.Map.empty[LeaseHolder, Account]
  private val lumps = mutable.Map.empty[String, Lump]

  /** @param number
    *   grows with each of the holder's reports
    */
  def renew(holder: LeaseHolder, number: Long, use: BudgetUse, now: FiniteDuration): BudgetGrant = {
    val own = accounts.getOrElseUpdate(holder, new Account(use))
    if (number <= own.number) BudgetGrant(use.limit.id, 0, 0, 0, None)
    else {
      val coming = 2 * (use.requests - own.use.requests).max(0)
      own.use = use
      own.number = number
      own.activeUntil = now + LeaseTable.Term
      own.requests = use.requests
      for (measure <- Measures) own.amounts(measure) = measure.of(use).spent
      allow(own, coming, accounts.values.filter(_.activeUntil > now).toVector)
    }
  }

  /** Gives why it does not fit, if it does not. */
  def take(lump: Lump): Option[String] = {
    def refusal(option: String, all: String, needed: String, left: String) =
      s"Nothing more is submitted: the rows may take up to $needed of $option ($all), and this scorer has $left left " +
        "in this application. A batch reserves all that it can cost. Raise the budget, or lower maxTokens."
    val ofRequests = lump.limit.requests.filter(_ => lump.requests > requestsLeft(lump.limit)).map { all =>
      refusal("budgetRequests", all.toString, lump.requests.toString, requestsLeft(lump.limit).toString)
    }
    val ofAmounts = amountsLeft(lump.limit).collectFirst {
      case (measure, left) if measure.in(lump) > left =>
        val all = measure.limit(lump.limit).map(measure.shown).mkString
        refusal(measure.option, all, measure.shown(measure.in(lump)), measure.shown(left.max(0)))
    }
    val refused = ofRequests.orElse(ofAmounts).filter(_ => lump.kind != Lump.Bill && lump.requests > 0)
    val isKept = lump.kind match {
      case Lump.Check => false
      case Lump.Reserve => refused.isEmpty
      case Lump.Bill => lumps.contains(lump.name)
    }
    if (isKept) lumps(lump.name) = lump
    refused
  }

  def removeExecutor(executor: String): Unit =
    for ((holder, account) <- accounts if holder.executor == executor) account.activeUntil = Duration.Zero

  private def requestsLeft(limit: BudgetLimit): Long = limit.requests.getOrElse(Long.MaxValue) -
    (accounts.valuesIterator.map(_.requests) ++ lumps.valuesIterator.map(_.requests)).sum

  private def amountsLeft(limit: BudgetLimit): Map[Measure, Double] = Measures.flatMap { measure =>
    def taken = (accounts.valuesIterator.map(_.amounts(measure)) ++ lumps.valuesIterator.map(measure.in)).sum
    measure.limit(limit).map(all => measure -> (all - taken))
  }.toMap

  /** @param coming
    *   the requests that it may get before its next report, beside those that wait
    */
  private def allow(own: Account, coming: Long, active: Vector[Account]): BudgetGrant = {
    val use = own.use
    val (freeRequests, free) = (requestsLeft(use.limit), amountsLeft(use.limit))
    def lacking(needed: Spending => Double) =
      Measures.find(measure => free.get(measure).exists(left => left <= 0 || left < needed(measure.of(use))))
    val sharers = active.count(_.use.waiting > 0).max(1)
    def isQuiet = !active.exists(_.mayGiveBack)
    if (freeRequests > 0 && use.waiting + coming > 0) {
      if (lacking(_.reserve).isEmpty) {
        own.requests += (use.waiting + coming).min((freeRequests - 1) / sharers + 1)
        for ((measure, left) <- free; spending = measure.of(use)) {
          val wanted = use.waiting * spending.reserve + coming * spending.spent / use.requests.max(1)
          own.amounts(measure) += wanted.min(left / sharers).max(spending.reserve)
        }
      } else if (use.waiting > 0 && lacking(_.leastLeft).isEmpty && isQuiet) {
        // The reserve is a guess then, and one request at a time may risk it.
        own.requests += 1
        for (measure <- free.keys) own.amounts(measure) += measure.of(use).reserve
      }
    }
    val refusal =
      if (use.waiting == 0 || !isQuiet) None
      else if (freeRequests <= 0) use.limit.requests.map(limit => spent("budgetRequests", limit.toString))
      else lacking(_.leastLeft).map(measure => measure.refusal(use, free(measure)))
    def ceiling(measure: Measure) = if (free.contains(measure)) own.amounts(measure) else Double.MaxValue
    BudgetGrant(use.limit.id, own.requests, ceiling(Tokens), ceiling(Cost), refusal)
  }
}

private object BudgetTable {

  /** Something that a request reserves, and that its reply settles. */
  private sealed abstract class Measure(val option: String, unit: String) {
    def limit(all: BudgetLimit): Option[Double]
    def of(use: BudgetUse): Spending
    def in(lump: Lump): Double
    def shown(amount: Double): String

    def refusal(use: BudgetUse, free: Double): String = {
      val all = limit(use.limit).map(shown).mkString
      if (free <= 0 || of(use).leastLeft == 0) spent(option, all)
      else
        s"one request's reserve is larger than what this scorer has left of $option ($all) in this application. " +
          s"A request may cost up to ${shown(of(use).leastLeft)}$unit, and ${shown(free)} are left. Raise the budget: " +
          "it needs room for one reserve beyond what estimate tells."
    }
  }

  private object Tokens extends Measure("budgetTokens", " tokens, with any maxTokens") {
    def limit(all: BudgetLimit): Option[Double] = all.tokens.map(_.toDouble)
    def of(use: BudgetUse): Spending = use.tokens
    def in(lump: Lump): Double = lump.tokens
    def shown(amount: Double): String = amount.toLong.toString
  }

  private object Cost extends Measure("budgetCost", "") {
    // In binary, a hundred times 0.01 is a little more than 1.
    def limit(all: BudgetLimit): Option[Double] = all.cost.map(_ * (1 + 1e-10))
    def of(use: BudgetUse): Spending = use.cost
    def in(lump: Lump): Double = lump.cost
    def shown(amount: Double): String = Figures.money(amount)
  }

  private val Measures = Seq[Measure](Tokens, Cost)

  private def spent(option: String, limit: String) =
    s"this scorer has used up $option ($limit) in this application, and rows are left. Raise that, or score fewer " +
      "rows: estimate tells what a table takes."
}
