package sluice.internal.host

import scala.util.Try

import sluice.SluiceException

/** What Sluice needs from the program around it, which may or may not be Spark. */
private[sluice] trait Host {
  def configuration: Map[String, String]

  /** Where a route without a plan node reports. Called where the job is planned. */
  def newMetrics(scorer: Reporting): Metrics

  /** Called where jobs are planned. */
  def totals(scorerId: String): Totals

  /** Lets executors hear of one another's answers. Called where jobs are planned. */
  def relayAnswers(): Unit

  /** The task that this thread runs. */
  def currentTask: Task

  /** Closing the result removes the hook. Neither throws once shutdown has begun, as nothing depends on a hook. */
  def onShutdown(hook: Runnable): AutoCloseable

  /** Whether the jar came after the application's start. The driver's own threads then lack its classes. */
  def jarWasAdded: Boolean
}

/** A scorer, as its counts and its progress are known.
  *
  * @param progressLabel
  *   what its lines of progress begin with, if they are wanted
  */
private[sluice] final case class Reporting(id: String, progressLabel: Option[String])

private[sluice] trait Task {

  /** The same for the tasks of one stage, and 0 outside Spark. */
  def query: Long

  /** No other process runs a task of its stage. */
  def isAlone: Boolean

  /** What its stage's executors tell one another of a scorer's answers, unless it is alone. */
  def answerNews(scorerId: String): Option[AnswerNews]

  /** Neither it nor its stage has been started before. */
  def isFirstAttempt: Boolean
  def isKilled: Boolean
  def onCompletion(action: AutoCloseable): Unit

  /** From now on, a failure of this task that would only repeat, or any, is kept for its later attempts. */
  def keepLastingFailure(keepsAny: Boolean): Unit

  /** The one that an earlier attempt has kept. */
  def lastingFailure: Option[SluiceException]
}

private[sluice] object Host {
  def hasClass(name: String): Boolean =
    try Class.forName(name, false, getClass.getClassLoader) != null
    catch { case _: ClassNotFoundException => false }

  val current: Host = if (hasClass("org.apache.spark.SparkEnv")) SparkHost else Plain

  object Plain extends Host with Task {
    private val byScorer = new Totals.Registry(() => new Totals(new LocalCounts, new LocalCounts))

    def configuration: Map[String, String] = Map.empty
    def newMetrics(scorer: Reporting): Metrics = totals(scorer.id)
    def totals(scorerId: String): Totals = byScorer(scorerId)
    def relayAnswers(): Unit = ()
    def currentTask: Task = this
    def jarWasAdded: Boolean = false
    def query: Long = 0
    def isAlone: Boolean = true
    def answerNews(scorerId: String): Option[AnswerNews] = None
    def isFirstAttempt: Boolean = true
    def isKilled: Boolean = false
    def onCompletion(action: AutoCloseable): Unit = ()
    def keepLastingFailure(keepsAny: Boolean): Unit = ()
    def lastingFailure: Option[SluiceException] = None

    def onShutdown(hook: Runnable): AutoCloseable = {
      val thread = new Thread(hook, "sluice-shutdown")
      Try(Runtime.getRuntime.addShutdownHook(thread))
      () => { Try(Runtime.getRuntime.removeShutdownHook(thread)); () }
    }
  }
}
