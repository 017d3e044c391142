package sluice.internal.lease

import java.util.{Map => JavaMap}

import com.codahale.metrics.Gauge
import org.apache.spark.api.plugin.{ExecutorPlugin, PluginContext}

import sluice.internal.engine.{Engine, Gauges}

/** Publishes the engine's gauges, and asks the driver for leases. */
private[sluice] final class SluiceExecutorPlugin extends ExecutorPlugin {
  private val gauges = Map[String, Gauges => Long](
    "streams" -> (_.streams),
    "requestsInFlight" -> (_.requests),
    "connections" -> (_.connections),
    "idleConnections" -> (_.idleConnections),
    "bytesHeld" -> (_.bytes)
  )

  override def init(context: PluginContext, fromDriver: JavaMap[String, String]): Unit = {
    gauges.foreach { case (name, read) =>
      context.metricRegistry.register(
        name,
        new Gauge[Long] { def getValue: Long = Engine.gaugesIfStarted().fold(0L)(read) }
      )
    }
    def askDriver(report: LeaseReport) = LeaseMessages.unpack[LeaseGrant](context.ask(LeaseMessages.pack(report)))
    if (context.executorID != "driver") JobLimits.install(Some(new LeaseClient(context.executorID, askDriver)))
  }

  override def shutdown(): Unit = JobLimits.install(None)
}
