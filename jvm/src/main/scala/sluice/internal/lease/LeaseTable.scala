package sluice.internal.lease

import scala.collection.mutable
import scala.concurrent.duration._

/** Shares out one service's limits. Times are those of the driver's monotonic clock.
  *
  * What is lent counts against the limit until its holder reports that it has less, or dies, or has been silent for so
  * long that its lease and its last request have both run out. Only what is free is lent, so the sum never passes the
  * limit, whatever becomes of the messages.
  */
private[sluice] final class LeaseTable {
  import LeaseTable._

  // In the order of their turns.
  private val line = mutable.LinkedHashMap.empty[LeaseHolder, Account]

  def isEmpty: Boolean = line.isEmpty

  def renew(report: LeaseReport, now: FiniteDuration): LeaseGrant = {
    forgetLapsed(now)
    val isOvertaken = line.get(report.holder).exists(_.report.number >= report.number)
    if (isOvertaken) LeaseGrant(Share.Zero, Term, LongestPause) else lend(report, now)
  }

  /** The executor has ended, or is about to. */
  def removeExecutor(executor: String, now: FiniteDuration): Unit =
    for ((holder, account) <- line if holder.executor == executor) {
      account.activeUntil = now
      account.heldUntil = account.heldUntil.min(now + ExitTime)
    }

  private def forgetLapsed(now: FiniteDuration): Unit =
    line --= line.iterator.collect { case (holder, account) if now >= account.heldUntil => holder }.toList

  private def lend(report: LeaseReport, now: FiniteDuration): LeaseGrant = {
    val account = line.getOrElseUpdate(report.holder, new Account(report))
    account.report = report
    account.activeUntil = now + Term
    account.heldUntil = account.heldUntil.max(now + Term + report.claim.requestTimeout)

    val claim = line.valuesIterator.filter(_.activeUntil > now).map(_.report.claim).reduce(_ and _)
    val limit = claim.limit
    // A seat comes with a slot and a request a second at least. Smaller rates would add up to bursts.
    val seats = limit.slots.min(limit.rate / Share.OnePerSecond).max(1).toInt
    def busy = line.valuesIterator.filter(_.hasWork(now))
    if (!account.hasWork(now) || (account.turnEnds.exists(now >= _) && busy.size > seats)) sendToBack(account)

    val lentToOthers = line.valuesIterator.filter(_ ne account).foldLeft(Share.Zero)(_ + _.held)
    val offer = fairShare(account, busy.take(seats).toVector, limit).min(limit - lentToOthers)
    val share = if (offer.isUsable) offer else Share.Zero
    account.held = report.holding.max(share)
    if (share.isUsable && account.turnEnds.isEmpty) account.turnEnds = Some(now + turnLength(limit))
    if (!account.hasWork(now) && account.held == Share.Zero) line -= report.holder

    // In a long line, those who hold a share or are next report more often, so that turns change quickly.
    val front = busy.take(2 * seats).toVector
    val peers = if (account.held != Share.Zero || front.contains(account)) front.size else line.size
    // Tokens go in the same parts as the rate. A holder without a share still owes what it has used.
    val tokens = claim.tokensPerSecond.map(_ * share.rate.max(1) / limit.rate)
    LeaseGrant(share, Term, (PausePerHolder * peers.toLong).max(ShortestPause).min(LongestPause), tokens)
  }

  private def sendToBack(account: Account): Unit = {
    line -= account.report.holder
    line(account.report.holder) = account
    account.turnEnds = None
  }
}

private[sluice] object LeaseTable {

  /** Outlasts a pause of the driver's garbage collector. */
  val Term: FiniteDuration = 10.seconds
  val Turn: FiniteDuration = 2.seconds

  /** Spark may announce an executor's end before its sockets have closed. */
  val ExitTime: FiniteDuration = 1.second

  // Up to a thousand holders, the driver gets at most a thousand reports a second for a service.
  private val PausePerHolder = 2.millis
  private val ShortestPause = 100.millis
  private val LongestPause = 2.seconds

  private final class Account(var report: LeaseReport) {
    var held: Share = Share.Zero
    var activeUntil, heldUntil: FiniteDuration = (-Long.MaxValue).nanos
    var turnEnds: Option[FiniteDuration] = None

    def hasWork(now: FiniteDuration): Boolean = report.wanted.slots > 0 && now < activeUntil
  }

  /** Long enough to earn a request, however low the rate. */
  private def turnLength(limit: Share): FiniteDuration = Turn.max((1 / limit.perSecond).seconds)

  private def fairShare(account: Account, seated: Vector[Account], limit: Share): Share =
    seated.indexOf(account) match {
      case -1 => Share.Zero
      case seat =>
        val wanted = seated.map(_.report.wanted)
        val rates = wanted.map(_.rate.max(Share.OnePerSecond))
        Share(divide(limit.slots, wanted.map(_.slots))(seat), divide(limit.rate, rates)(seat))
    }

  /** Equal parts, except that what one does not want goes to the others. What nobody wants is room for all to grow. */
  private def divide(total: Long, wants: Vector[Long]): Array[Long] = {
    val parts = new Array[Long](wants.size)
    var left = total
    for ((i, served) <- wants.indices.sortBy(wants).zipWithIndex) {
      parts(i) = wants(i).min(left / (wants.size - served))
      left -= parts(i)
    }
    Array.tabulate(parts.length)(i => parts(i) + left / parts.length + (if (i < left % parts.length) 1 else 0))
  }
}
