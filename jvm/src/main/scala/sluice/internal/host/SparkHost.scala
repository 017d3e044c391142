package sluice.internal.host

import scala.util.Try
import scala.util.control.NonFatal

import org.apache.hadoop.fs.FileSystem
import org.apache.hadoop.util.ShutdownHookManager
import org.apache.spark.{SparkContext, SparkEnv, TaskContext}
import org.apache.spark.sql.SparkSession
import org.apache.spark.util.TaskCompletionListener

import sluice.SluiceException

/** The only part of the typed route that names Spark's classes; it is loaded only where they exist. */
private[sluice] object SparkHost extends Host {
  def configuration: Map[String, String] =
    Option(SparkEnv.get).fold(Map.empty[String, String])(_.conf.getAll.toMap ++ session.toSeq.flatMap(_.conf.getAll))

  private var application = Option.empty[(SparkContext, Totals.Registry)]

  def newMetrics(scorer: Reporting): Metrics = driver.fold(Host.Plain.newMetrics(scorer)) { context =>
    val named = new Accumulators(context)
    Progress.watch(context, scorer, named.of, totalRows = None)
    new Metrics.All(named, totals(scorer.id))
  }

  def totals(scorerId: String): Totals = driver.fold(Host.Plain.totals(scorerId)) { context =>
    def counts(countsFailedTasks: Boolean) = AccumulatedCounts(context, countsFailedTasks)
    synchronized {
      if (!application.exists(_._1 eq context))
        application = Some(context -> new Totals.Registry(() => new Totals(counts(false), counts(true))))
      application.get._2(scorerId)
    }
  }

  def relayAnswers(): Unit = if (driver.exists(!_.isLocal)) AnswerRelay.serve(SparkEnv.get)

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

  private def driver: Option[SparkContext] =
    if (TaskContext.get() == null && Option(SparkEnv.get).exists(_.executorId == "driver"))
      Some(SparkContext.getOrCreate())
    else None

  private def session = SparkSession.getActiveSession.orElse(SparkSession.getDefaultSession)

  private final class SparkTask(context: TaskContext) extends Task {
    def query: Long = SparkEnv.get.conf.get("spark.app.id", "").hashCode.toLong << 32 | (context.stageId() + 1L)
    def isAlone: Boolean = SparkEnv.get.executorId == "driver" || context.numPartitions() == 1
    def answerNews(scorerId: String): Option[AnswerNews] =
      if (isAlone) None else Some(AnswerRelay.newsOf(s"$scorerId $query"))
    def isFirstAttempt: Boolean = context.attemptNumber() == 0 && context.stageAttemptNumber() == 0
    def isKilled: Boolean = context.isInterrupted()
    def keepLastingFailure(keepsAny: Boolean): Unit = {
      context.addTaskFailureListener(new LastingFailure(context, keepsAny)); ()
    }
    def lastingFailure: Option[SluiceException] =
      if (isFirstAttempt) None else new LastingFailure(context).ofEarlierAttempt

    def onCompletion(action: AutoCloseable): Unit = {
      context.addTaskCompletionListener(new TaskCompletionListener {
        def onTaskCompletion(context: TaskContext): Unit = action.close()
      })
      ()
    }
  }
}
