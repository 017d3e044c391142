package sluice

import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, SparkPlugin}

import sluice.internal.lease.{SluiceDriverPlugin, SluiceExecutorPlugin}

/** Publishes each executor's gauges to Spark's metrics system, and carries the messages of job limits and budgets
  * through Spark's public API. Spark creates it: start with `--conf spark.plugins=sluice.SluicePlugin`.
  */
final class SluicePlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new SluiceDriverPlugin
  override def executorPlugin(): ExecutorPlugin = new SluiceExecutorPlugin
}
