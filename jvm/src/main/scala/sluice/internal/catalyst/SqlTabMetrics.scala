package sluice.internal.catalyst

import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import sluice.internal.{Metric, Metrics}

/** Reports to the plan node's box in the SQL tab. */
private[catalyst] final class SqlTabMetrics(byLabel: Map[String, SQLMetric], totals: Option[Metrics]) extends Metrics {
  def add(metric: Metric, amount: Long): Unit = {
    byLabel(metric.label).add(amount)
    totals.foreach(_.add(metric, amount))
    val requests = valueOf(Metric.Requests)
    if (metric == Metric.RequestTime && requests > 0)
      byLabel(SqlTabMetrics.Latency).set(valueOf(Metric.RequestTime) / 1e6 / requests)
  }

  private def valueOf(metric: Metric): Long = byLabel(metric.label).value
}

private[catalyst] object SqlTabMetrics {
  private val Latency = "avg request latency in ms"

  def create(context: SparkContext): Map[String, SQLMetric] = Metric.all.map { metric =>
    metric.label -> (metric.unit match {
      case Metric.Bytes => SQLMetrics.createSizeMetric(context, metric.label)
      case Metric.Nanos => SQLMetrics.createNanoTimingMetric(context, metric.label)
      case _ => SQLMetrics.createMetric(context, metric.label)
    })
  }.toMap + (Latency -> SQLMetrics.createAverageMetric(context, Latency))
}
