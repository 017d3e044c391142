package sluice.internal.lease

import scala.util.control.NonFatal

import org.apache.spark.{SparkContext, SparkEnv}
import org.apache.spark.scheduler.{SparkListener, SparkListenerApplicationEnd, SparkListenerExecutorRemoved}

import sluice.internal.DriverRpc
import sluice.internal.options.refuse

/** Joins executors to the driver's coordinator in an application that was started without the plugin. */
private[lease] object SparkLeases {
  private val Endpoint = "sluice-leases"

  /** Stands for the running application. */
  def application: Option[AnyRef] = Option(SparkEnv.get)

  /** On the driver, this also starts the coordinator. */
  def connect(): LeaseClient = {
    val spark = SparkEnv.get
    try {
      if (spark.executorId == "driver") serve(spark)
      val ask = DriverRpc.connect(spark, Endpoint)
      new LeaseClient(spark.executorId, report => LeaseMessages.unpack[LeaseGrant](ask(LeaseMessages.pack(report))))
    } catch {
      case failure @ (_: LinkageError | NonFatal(_)) =>
        refuse(
          s"A limit or a budget for the whole job is kept by the driver, which cannot be asked ($failure). Call score " +
            "on the driver, once Spark is running, or start Spark with --conf spark.plugins=sluice.SluicePlugin."
        )
    }
  }

  def reportRemovals(context: SparkContext, coordinator: LeaseCoordinator): Unit =
    context.addSparkListener(new SparkListener {
      override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit =
        coordinator.removeExecutor(event.executorId)
    })

  /** The coordinator serves every session, and its own session's jar may be closed before a later one sets a budget. */
  private def loadCoordinatorsClasses(): Unit = {
    val tables = Seq("LeaseTable", "BudgetTable", "Share", "Lump", "Spending", "ServiceLimit", "BudgetLimit")
    val messages = Seq("BudgetUse", "BudgetGrant", "LeaseHolder", "LeaseReport", "LeaseGrant", "LeaseMessages")
    for (name <- (tables ++ messages).map("lease." + _) :+ "text.Figures"; suffix <- Seq("", "$"))
      Class.forName(s"sluice.internal.$name$suffix").getDeclaredClasses
  }

  private def serve(spark: SparkEnv): Unit = {
    loadCoordinatorsClasses()
    val coordinator = new LeaseCoordinator
    val context = SparkContext.getOrCreate()
    if (DriverRpc.serve(spark, Endpoint, coordinator.answer(_))) {
      reportRemovals(context, coordinator)
      context.addSparkListener(new SparkListener {
        override def onApplicationEnd(event: SparkListenerApplicationEnd): Unit = JobLimits.install(None)
      })
    }
  }
}
