package sluice.internal

import org.apache.spark.SparkContext
import org.apache.spark.util.{AccumulatorV2, LongAccumulator}

/** Counts in named accumulators, which a stage's page shows and the driver can read. */
private[sluice] final class Accumulators private (byMetric: Array[LongAccumulator], bySetting: Array[MeanAccumulator])
    extends Metrics {
  def this(context: SparkContext) = this(
    Metric.all.map(metric => context.longAccumulator(s"sluice: ${metric.labelWithUnit}")).toArray,
    Tuned.all.map(setting => MeanAccumulator(context, s"sluice: ${setting.label}")).toArray
  )

  def add(metric: Metric, amount: Long): Unit = byMetric(metric.index).add(amount)
  def total(metric: Metric): Long = byMetric(metric.index).sum
  def idOf(metric: Metric): Long = byMetric(metric.index).id

  override def observe(setting: Tuned, mean: Double, rows: Long): Unit = bySetting(setting.index).add((mean, rows))
  def mean(setting: Tuned): Double = bySetting(setting.index).value
}

/** Takes values with their weights, and shows their mean to one decimal. */
private final class MeanAccumulator(@volatile private var mean: Mean) extends AccumulatorV2[(Double, Long), Double] {
  def isZero: Boolean = mean.weight == 0
  def copy(): MeanAccumulator = new MeanAccumulator(mean)
  def reset(): Unit = mean = Mean()
  def add(weighted: (Double, Long)): Unit = mean = mean.including(weighted._1, weighted._2)
  def value: Double = math.rint(10 * mean.value) / 10

  def merge(other: AccumulatorV2[(Double, Long), Double]): Unit = {
    val theirs = other.asInstanceOf[MeanAccumulator].mean
    add((theirs.value, theirs.weight))
  }
}

private object MeanAccumulator {
  def apply(context: SparkContext, name: String): MeanAccumulator = {
    val accumulator = new MeanAccumulator(Mean())
    context.register(accumulator, name)
    accumulator
  }
}
