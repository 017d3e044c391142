package sluice.sql

import org.apache.spark.sql.{Column, DataFrame, Dataset, SparkSession}

import sluice.{Batch, Estimate, Scorer}
import sluice.internal.api.{FrameRoute, Questions, SqlFunction}
import sluice.internal.batch.ScorerBatches
import sluice.internal.call.UnresolvedCall
import sluice.internal.frame.{Check, Preview}
import sluice.internal.keyed.CacheMethods
import sluice.internal.plan.Shim

/** What [[syntax]] calls, in a form that suits Java too. */
object Scoring {
  private[sluice] val DefaultOutputCol = "score"

  /** Appends the model's answer to each row of a batch or streaming Dataset. Like any transformation, it is lazy.
    *
    * @param features
    *   column names as `select` takes them, in the order that the model expects
    * @param outputCol
    *   the new column. With `onError=keep`, `<outputCol>_error` follows it, and with `details=true` `<outputCol>_details`.
    * @throws java.lang.IllegalArgumentException
    *   if the protocol cannot carry a feature or the `outputType`
    */
  def score(rows: Dataset[_], scorer: Scorer, features: java.util.List[String], outputCol: String): DataFrame =
    FrameRoute.score(FrameRoute.input(rows, scorer, names(features)), outputCol)

  /** The same with any expressions as features. Each is sent under the name that `select` would give it. */
  def score(rows: Dataset[_], scorer: Scorer, features: Array[Column], outputCol: String): DataFrame =
    FrameRoute.score(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))), outputCol)

  /** The model's answer as a Column. With `onError=keep` or `details=true`, it is a struct of `value`, and `error` or
    * `details` or both.
    */
  @scala.annotation.varargs
  def call(scorer: Scorer, features: Column*): Column =
    Shim.column(UnresolvedCall.of(new SqlFunction(DefaultOutputCol, scorer).scalar, features.map(Shim.expression)))

  /** Gives the session a SQL function and a table function of this name, in place of any that it had. */
  def register(session: SparkSession, scorer: Scorer, name: String): Unit =
    new SqlFunction(name, scorer).register(session)

  /** Scores the first few rows in one task, and describes the protocol, the model, the latency, the reply and the scores.
    *
    * @throws sluice.SluiceException
    *   with the mismatch, if they cannot be scored
    */
  def checkReport(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): String =
    Check.report(FrameRoute.input(rows, scorer, names(features)))

  def checkReport(rows: Dataset[_], scorer: Scorer, features: Array[Column]): String =
    Check.report(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))))

  /** The request for the first few rows, as a `curl` command with its credentials masked. No row is sent. */
  def preview(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): String =
    Preview.command(FrameRoute.input(rows, scorer, names(features)))

  def preview(rows: Dataset[_], scorer: Scorer, features: Array[Column]): String =
    Preview.command(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))))

  /** Reads the table, scores up to 100 of its rows now, and tells what scoring all of it would take. With a cache, it
    * counts each input that has no answer once, and stores the answers that it gets.
    *
    * @throws sluice.SluiceException
    *   if none of those rows can be scored
    */
  def estimate(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): Estimate =
    CacheMethods.estimate(FrameRoute.input(rows, scorer, names(features)))

  def estimate(rows: Dataset[_], scorer: Scorer, features: Array[Column]): Estimate =
    CacheMethods.estimate(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))))

  /** Erases the scorer's answers to these rows from every file of its cache, and returns how many it had. */
  def forget(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): Long =
    CacheMethods.forget(FrameRoute.input(rows, scorer, names(features)))

  def forget(rows: Dataset[_], scorer: Scorer, features: Array[Column]): Long =
    CacheMethods.forget(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))))

  /** With `batchApi`, submits each input that has no answer and is in no batch, and returns how many those were. It returns
    * once the provider has queued them all. A later `score`, in any application, collects the answers.
    */
  def submit(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): Long =
    CacheMethods.submit(FrameRoute.input(rows, scorer, names(features)))

  def submit(rows: Dataset[_], scorer: Scorer, features: Array[Column]): Long =
    CacheMethods.submit(FrameRoute.input(rows, scorer, features.toVector.map(Right(_))))

  /** The scorer's batches that have not been collected, the oldest first, as the provider shows them now. */
  def batches(session: SparkSession, scorer: Scorer): Array[Batch] =
    ScorerBatches.list(Questions.batchSettings(scorer, session), session).toArray

  /** Cancels those of the scorer's batches that have not ended, and returns how many. Their finished rows are not lost. */
  def cancelBatches(session: SparkSession, scorer: Scorer): Long =
    ScorerBatches.cancel(Questions.batchSettings(scorer, session), session)

  /** Lets a session run plans that another session scored, such as a global view. `score` prepares its own session. */
  def install(session: SparkSession): Unit = FrameRoute.install(session)

  private def names(features: java.util.List[String]) = features.toArray(Array.empty[String]).toVector.map(Left(_))
}
