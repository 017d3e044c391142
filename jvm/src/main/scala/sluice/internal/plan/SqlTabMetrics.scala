package sluice.internal.plan

import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import sluice.internal.host.{Mean, Metric, Metrics, TunedSetting}

/** Reports to the plan node's box in the SQL tab. */
private[plan] final class SqlTabMetrics(byLabel: Map[String, SQLMetric]) extends Metrics {
  // Each task has a copy of its own, and the tab shows the least, the median and the greatest of their means.
  private val means = Array.fill(TunedSetting.all.size)(Mean())

  def add(metric: Metric, amount: Long): Unit = {
    byLabel(metric.label).add(amount)
    val requests = valueOf(Metric.Requests)
    if (metric == Metric.RequestTime && requests > 0)
      byLabel(SqlTabMetrics.Latency).set(valueOf(Metric.RequestTime) / 1e6 / requests)
  }

  override def addStatus(status: Int, count: Long): Unit = byLabel(SqlTabMetrics.labelOf(status)).add(count)

  override def observe(setting: TunedSetting, mean: Double, rows: Long): Unit = {
    means(setting.index) = means(setting.index).including(mean, rows)
    byLabel(setting.label).set(means(setting.index).value)
  }

  private def valueOf(metric: Metric): Long = byLabel(metric.label).value
}

private[plan] object SqlTabMetrics {
  private val Latency = "avg request latency in ms"

  // A node declares its metrics before it runs. The tab leaves out those that nothing was added to.
  private val Statuses = Set(200, 400, 401, 403, 404, 413, 422, 429, 500, 502, 503, 504)

  private def labelOf(status: Int) =
    if (status == 0) "requests with no reply"
    else if (Statuses(status)) s"status $status"
    else s"status ${(status / 100).max(2).min(5)}xx, other"

  private val StatusLabels = (0 to 599).map(labelOf).distinct

  def create(context: SparkContext): Map[String, SQLMetric] = Metric.all.map { metric =>
    metric.label -> (metric.unit match {
      case Metric.Bytes => SQLMetrics.createSizeMetric(context, metric.label)
      case Metric.Nanos => SQLMetrics.createNanoTimingMetric(context, metric.label)
      case Metric.Billionths => SQLMetrics.createMetric(context, metric.labelWithUnit)
      case _ => SQLMetrics.createMetric(context, metric.label)
    })
  }.toMap ++ StatusLabels.map(label => label -> SQLMetrics.createMetric(context, label)) ++ (Latency +: TunedSetting.all
    .map(_.label)).map(label => label -> SQLMetrics.createAverageMetric(context, label))
}
