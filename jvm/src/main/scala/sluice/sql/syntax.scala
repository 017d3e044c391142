package sluice.sql

import java.util.Arrays.asList

import org.apache.spark.sql.{Column, DataFrame, Dataset, SparkSession}

import sluice.{Batch, Estimate, Scorer}

/** `import sluice.sql.syntax._` gives every Dataset `score` and `check`, and lets a Scorer be called and registered. */
object syntax {
  implicit final class ScoringOps(rows: Dataset[_]) {

    /** Every column and row, in order, with the model's answer appended. See [[Scoring.score]]. */
    def score(scorer: Scorer, features: Seq[String], outputCol: String = Scoring.DefaultOutputCol): DataFrame =
      Scoring.score(rows, scorer, asList(features: _*), outputCol)

    def score(scorer: Scorer, features: Seq[Column], outputCol: String)(implicit overload: DummyImplicit): DataFrame =
      Scoring.score(rows, scorer, features.toArray, outputCol)

    def score(scorer: Scorer, features: Seq[Column])(implicit overload: DummyImplicit): DataFrame =
      score(scorer, features, Scoring.DefaultOutputCol)

    /** Scores the first few rows now, and prints what was found. See [[Scoring.checkReport]]. */
    def check(scorer: Scorer, features: Seq[String]): Unit =
      println(Scoring.checkReport(rows, scorer, asList(features: _*)))

    def check(scorer: Scorer, features: Seq[Column])(implicit overload: DummyImplicit): Unit =
      println(Scoring.checkReport(rows, scorer, features.toArray))
  }

  implicit final class ScorerOps(scorer: Scorer) {

    /** The model's answer as a Column. See [[Scoring.call]]. */
    def apply(features: Column*): Column = Scoring.call(scorer, features: _*)

    /** Makes it a SQL function of the session. See [[Scoring.register]]. */
    def register(session: SparkSession, name: String): Unit = Scoring.register(session, scorer, name)

    /** The first request, as a `curl` command. See [[Scoring.preview]]. */
    def preview(rows: Dataset[_], features: Seq[String]): String = Scoring.preview(rows, scorer, asList(features: _*))

    def preview(rows: Dataset[_], features: Seq[Column])(implicit overload: DummyImplicit): String =
      Scoring.preview(rows, scorer, features.toArray)

    /** What scoring the table would take. See [[Scoring.estimate]]. */
    def estimate(rows: Dataset[_], features: Seq[String]): Estimate =
      Scoring.estimate(rows, scorer, asList(features: _*))

    def estimate(rows: Dataset[_], features: Seq[Column])(implicit overload: DummyImplicit): Estimate =
      Scoring.estimate(rows, scorer, features.toArray)

    /** Erases the answers to these rows from the cache. See [[Scoring.forget]]. */
    def forget(rows: Dataset[_], features: Seq[String]): Long = Scoring.forget(rows, scorer, asList(features: _*))

    def forget(rows: Dataset[_], features: Seq[Column])(implicit overload: DummyImplicit): Long =
      Scoring.forget(rows, scorer, features.toArray)

    /** Puts the rows into the provider's batch API, without waiting for their answers. See [[Scoring.submit]]. */
    def submit(rows: Dataset[_], features: Seq[String]): Long = Scoring.submit(rows, scorer, asList(features: _*))

    def submit(rows: Dataset[_], features: Seq[Column])(implicit overload: DummyImplicit): Long =
      Scoring.submit(rows, scorer, features.toArray)

    /** The batches that have not been collected. See [[Scoring.batches]]. */
    def batches(session: SparkSession): Seq[Batch] = Scoring.batches(session, scorer).toVector

    /** Cancels those that have not ended. See [[Scoring.cancelBatches]]. */
    def cancelBatches(session: SparkSession): Long = Scoring.cancelBatches(session, scorer)
  }
}
