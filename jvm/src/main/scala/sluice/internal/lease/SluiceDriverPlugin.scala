package sluice.internal.lease

import java.util.{Collections, Map => JavaMap}

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}

/** Answers the executors' reports with leases. */
private[sluice] final class SluiceDriverPlugin extends DriverPlugin {
  private val coordinator = new LeaseCoordinator

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    SparkLeases.reportRemovals(spark, coordinator)
    // The driver scores too: in local mode, and wherever it is given a plain iterator.
    JobLimits.install(Some(new LeaseClient(context.executorID, coordinator.renew)))
    Collections.emptyMap()
  }

  override def receive(message: Any): AnyRef = coordinator.answer(message)

  override def shutdown(): Unit = JobLimits.install(None)
}
