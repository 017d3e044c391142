package sluice.internal

import org.apache.spark.SparkContext
import org.apache.spark.util.LongAccumulator

/** Counts in named accumulators, which a stage's page shows and the driver can read. */
private[sluice] final class Accumulators private (byMetric: Array[LongAccumulator]) extends Metrics {
  def this(context: SparkContext) =
    this(Metric.all.map(metric => context.longAccumulator(s"sluice: ${metric.labelWithUnit}")).toArray)

  def add(metric: Metric, amount: Long): Unit = byMetric(metric.index).add(amount)
  def total(metric: Metric): Long = byMetric(metric.index).sum
  def idOf(metric: Metric): Long = byMetric(metric.index).id
}
