package sluice.internal.host

import scala.util.Try

/** What Sluice needs from the program around it, which may or may not be Spark. */
private[sluice] trait Host {
  def configuration: Map[String, String]

  /** Where the typed route reports. Called where the job is planned. */
  def newMetrics(): Metrics

  /** The task that this thread runs. */
  def currentTask: Task

  def onShutdown(hook: Runnable): Unit
}

private[sluice] trait Task {
  def isKilled: Boolean
  def onCompletion(action: AutoCloseable): Unit
}

private[sluice] object Host {
  def hasClass(name: String): Boolean =
    try Class.forName(name, false, getClass.getClassLoader) != null
    catch { case _: ClassNotFoundException => false }

  val current: Host = if (hasClass("org.apache.spark.SparkEnv")) SparkHost else Plain

  object Plain extends Host with Task {
    def configuration: Map[String, String] = Map.empty
    def newMetrics(): Metrics = Metrics.Discard
    def currentTask: Task = this
    def isKilled: Boolean = false
    def onCompletion(action: AutoCloseable): Unit = ()

    // Registering fails once shutdown has begun, and nothing depends on the hook.
    def onShutdown(hook: Runnable): Unit = {
      Try(Runtime.getRuntime.addShutdownHook(new Thread(hook, "sluice-shutdown")))
      ()
    }
  }
}
