package sluice.internal.lease

import scala.collection.mutable
import scala.concurrent.duration._

/** The driver's half of the job limits: a [[LeaseTable]] for each service, a [[BudgetTable]] for each scorer that has a budget, and the clock. Any thread may call it. */
private[sluice] final class LeaseCoordinator {
  private val started = System.nanoTime()
  private val tables = mutable.Map.empty[String, LeaseTable]
  private val budgets = mutable.Map.empty[String, BudgetTable]
  private val removed = mutable.Set.empty[String]

  def renew(report: LeaseReport): LeaseGrant = synchronized {
    if (report.lump.nonEmpty) {
      val lump = report.lump.get
      val refusal = budgets.getOrElseUpdate(lump.limit.id, new BudgetTable).take(lump)
      LeaseGrant(
        Share.Zero,
        Duration.Zero,
        Duration.Zero,
        budgets = Array(BudgetGrant(lump.limit.id, 0, 0, 0, refusal))
      )
    } else if (removed(report.holder.executor)) LeaseGrant(Share.Zero, LeaseTable.Term, LeaseTable.Term)
    else {
      val table = tables.getOrElseUpdate(report.claim.service, new LeaseTable)
      val grant = table.renew(report, now)
      if (table.isEmpty) tables -= report.claim.service
      grant.copy(budgets = report.budgets.map { use =>
        budgets.getOrElseUpdate(use.limit.id, new BudgetTable).renew(report.holder, report.number, use, now)
      })
    }
  }

  /** Takes and gives [[LeaseMessages]]. */
  def answer(report: Any): Array[Byte] = LeaseMessages.pack(renew(LeaseMessages.unpack[LeaseReport](report)))

  def removeExecutor(executor: String): Unit = synchronized {
    removed += executor
    tables.values.foreach(_.removeExecutor(executor, now))
    budgets.values.foreach(_.removeExecutor(executor))
  }

  private def now = (System.nanoTime() - started).nanos
}
