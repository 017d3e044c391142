package sluice.internal.lease

import java.util.{Collections, Map => JavaMap}

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.apache.spark.scheduler.{SparkListener, SparkListenerExecutorRemoved}

/** Answers the executors' reports with leases. */
private[sluice] final class SluiceDriverPlugin extends DriverPlugin {
  private val coordinator = new LeaseCoordinator

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    spark.addSparkListener(new SparkListener {
      override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit =
        coordinator.removeExecutor(event.executorId)
    })
    // The driver scores too: in local mode, and wherever it is given a plain iterator.
    JobLimits.install(Some(new LeaseClient(context.executorID, coordinator.renew)))
    Collections.emptyMap()
  }

  override def receive(message: Any): AnyRef =
    LeaseMessages.pack(coordinator.renew(LeaseMessages.unpack[LeaseReport](message)))

  override def shutdown(): Unit = JobLimits.install(None)
}
