package sluice.sql

import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}

import sluice.Scorer
import sluice.internal.api.FrameRoute
import sluice.internal.frame.Check

/** What [[syntax]] calls, in a form that suits Java too. */
object Scoring {
  private[sluice] val DefaultOutputCol = "score"

  /** Appends the model's answer to each row of a batch or streaming Dataset. Like any transformation, it is lazy.
    *
    * @param features
    *   column names as `select` takes them, in the order that the model expects
    * @param outputCol
    *   the new column. With `onError=keep`, `<outputCol>_error` follows it.
    * @throws java.lang.IllegalArgumentException
    *   if the protocol cannot carry a feature or the `outputType`
    */
  def score(rows: Dataset[_], scorer: Scorer, features: java.util.List[String], outputCol: String): DataFrame =
    FrameRoute.score(rows.toDF(), FrameRoute.spec(rows, scorer, names(features)), outputCol)

  /** Scores the first few rows in one task, and describes the protocol, the model, the latency and the scores.
    *
    * @throws sluice.SluiceException
    *   with the mismatch, if they cannot be scored
    */
  def checkReport(rows: Dataset[_], scorer: Scorer, features: java.util.List[String]): String =
    Check.report(rows.toDF(), FrameRoute.spec(rows, scorer, names(features)))

  /** Lets a session run plans that another session scored, such as a global view. `score` prepares its own session. */
  def install(session: SparkSession): Unit = FrameRoute.install(session)

  private def names(features: java.util.List[String]) = features.toArray(Array.empty[String]).toVector
}
