package sluice

import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, SparkPlugin}

import sluice.internal.lease.{SluiceDriverPlugin, SluiceExecutorPlugin}

/** Holds `jobConcurrency` and `jobRequestsPerSecond` for the whole application, and publishes each executor's gauges
  * to Spark's metrics system. Spark creates it: start with `--conf spark.plugins=sluice.SluicePlugin`.
  */
final class SluicePlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new SluiceDriverPlugin
  override def executorPlugin(): ExecutorPlugin = new SluiceExecutorPlugin
}
