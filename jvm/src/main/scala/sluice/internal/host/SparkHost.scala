package sluice.internal.host

import scala.util.Try
import scala.util.control.NonFatal

import org.apache.hadoop.fs.FileSystem
import org.apache.hadoop.util.ShutdownHookManager
import org.apache.spark.{SparkContext, SparkEnv, TaskContext}
import org.apache.spark.sql.SparkSession
import org.apache.spark.util.TaskCompletionListener

/** The only part of the typed route that names Spark's classes; it is loaded only where they exist. */
private[sluice] object SparkHost extends Host {
  def configuration: Map[String, String] =
    Option(SparkEnv.get).fold(Map.empty[String, String])(_.conf.getAll.toMap ++ session.toSeq.flatMap(_.conf.getAll))

  def newMetrics(): Metrics =
    if (TaskContext.get() != null || !Option(SparkEnv.get).exists(_.executorId == "driver")) Metrics.Discard
    else new Accumulators(SparkContext.getOrCreate())

  def currentTask: Task = Option(TaskContext.get()).fold[Task](Host.Plain)(new SparkTask(_))

  // Below Spark's own hook (30 above the file systems'), so that tasks are stopped before their streams fail.
  def onShutdown(hook: Runnable): AutoCloseable = {
    Try(ShutdownHookManager.get().addShutdownHook(hook, FileSystem.SHUTDOWN_HOOK_PRIORITY + 20))
    () => { Try(ShutdownHookManager.get().removeShutdownHook(hook)); () }
  }

  // The parent is the class loader that the application had before any jar was added.
  def jarWasAdded: Boolean =
    try session.map(_.sharedState.jarClassLoader.getParent).exists(_.loadClass(getClass.getName) ne getClass)
    catch {
      case _: ClassNotFoundException => true
      case _: LinkageError | NonFatal(_) => false
    }

  private def session = SparkSession.getActiveSession.orElse(SparkSession.getDefaultSession)

  private final class SparkTask(context: TaskContext) extends Task {
    def isKilled: Boolean = context.isInterrupted()

    def onCompletion(action: AutoCloseable): Unit = {
      context.addTaskCompletionListener(new TaskCompletionListener {
        def onTaskCompletion(context: TaskContext): Unit = action.close()
      })
      ()
    }
  }
}
