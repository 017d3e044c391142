package sluice.internal.host

import java.util.concurrent.ConcurrentHashMap

/** Counts by name, which any thread may add to. */
private[sluice] trait Counts extends Serializable {
  def add(name: String, amount: Long): Unit
  def sums: Map[String, Long]
}

private[sluice] final class LocalCounts(val byName: ConcurrentHashMap[String, Long] = new ConcurrentHashMap)
    extends Counts {
  def add(name: String, amount: Long): Unit = { byName.merge(name, amount, _ + _); () }

  def sums: Map[String, Long] = {
    var all = Map.empty[String, Long]
    byName.forEach((name, sum) => all += name -> sum)
    all
  }
}

/** All that one scorer has done in this application.
  *
  * @param delivered
  *   of the tasks that succeeded, since the rows of any other are scored again
  * @param spent
  *   of all tasks
  */
private[sluice] final class Totals(delivered: Counts, spent: Counts) extends Metrics {
  import Totals._

  def add(metric: Metric, amount: Long): Unit =
    if (amount != 0) (if (OfRows(metric)) delivered else spent).add(metric.label, amount)

  override def addStatus(status: Int, count: Long): Unit = if (status != 0) spent.add(status.toString, count)

  override def observe(setting: TunedSetting, mean: Double, rows: Long): Unit = {
    delivered.add(setting.label, math.round(mean * rows))
    delivered.add(weightOf(setting), rows)
  }

  def now: Reading = Reading(delivered.sums ++ spent.sums)
}

private[sluice] object Totals {
  private val OfRows = Set(Metric.Rows, Metric.FailedRows, Metric.CachedRows)
  private val MostScorers = 1000

  private def weightOf(setting: TunedSetting) = s"rows of ${setting.label}"

  final case class Reading(sums: Map[String, Long]) {
    def apply(metric: Metric): Long = sum(metric.label)
    def mean(setting: TunedSetting): Double = Mean(sum(setting.label).toDouble, sum(weightOf(setting))).value
    def statuses: Map[Int, Long] = sums.collect { case (name, count) if name.head.isDigit => name.toInt -> count }
    def since(earlier: Reading): Reading = Reading(sums.map { case (name, all) => name -> (all - earlier.sum(name)) })

    private def sum(name: String) = sums.getOrElse(name, 0L)
  }

  /** By scorer. A streaming job may make a new one for each batch, so only those used last are kept. */
  final class Registry(create: () => Totals) {
    private val byScorer = new RecentlyUsed[Totals](MostScorers)

    def apply(scorer: String): Totals = byScorer(scorer)(create())
  }
}
