package sluice.internal.lease

import scala.collection.mutable
import scala.concurrent.duration._

/** The driver's half of the job limits: a [[Ledger]] for each service, and the clock. Any thread may call it. */
private[sluice] final class Landlord {
  private val started = System.nanoTime()
  private val ledgers = mutable.Map.empty[String, Ledger]
  private val buried = mutable.Set.empty[String]

  def renew(report: Report): Grant = synchronized {
    if (buried(report.holder.executor)) Grant(Share.Zero, Ledger.Term, Ledger.Term)
    else {
      val ledger = ledgers.getOrElseUpdate(report.claim.service, new Ledger)
      val grant = ledger.renew(report, now)
      if (ledger.isEmpty) ledgers -= report.claim.service
      grant
    }
  }

  def bury(executor: String): Unit = synchronized {
    buried += executor
    ledgers.values.foreach(_.bury(executor, now))
  }

  private def now = (System.nanoTime() - started).nanos
}
