package sluice.internal

import java.util.{Collections, Map => JavaMap}

import com.codahale.metrics.Gauge
import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext}
import org.apache.spark.scheduler.{SparkListener, SparkListenerExecutorRemoved}

import sluice.internal.lease.{Grant, Landlord, Messages, Report}

private[sluice] final class DriverSide extends DriverPlugin {
  private val landlord = new Landlord

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    spark.addSparkListener(new SparkListener {
      override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit = landlord.bury(event.executorId)
    })
    // The driver scores too: in local mode, and wherever it is given a plain iterator.
    JobLimits.install(Some(new Tenant(context.executorID, landlord.renew)))
    Collections.emptyMap()
  }

  override def receive(message: Any): AnyRef = Messages.pack(landlord.renew(Messages.unpack[Report](message)))

  override def shutdown(): Unit = JobLimits.install(None)
}

private[sluice] final class ExecutorSide extends ExecutorPlugin {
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
    def askDriver(report: Report) = Messages.unpack[Grant](context.ask(Messages.pack(report)))
    if (context.executorID != "driver") JobLimits.install(Some(new Tenant(context.executorID, askDriver)))
  }

  override def shutdown(): Unit = JobLimits.install(None)
}
