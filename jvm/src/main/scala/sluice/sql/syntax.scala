package sluice.sql

import java.util.Arrays.asList

import org.apache.spark.sql.{DataFrame, Dataset}

import sluice.{Estimate, Scorer}

/** `import sluice.sql.syntax._` gives every Dataset `score` and `check`, and every Scorer `estimate`. */
object syntax {
  implicit final class ScoringOps(rows: Dataset[_]) {

    /** Every column and row, in order, with the model's answer appended. See [[Scoring.score]]. */
    def score(scorer: Scorer, features: Seq[String], outputCol: String = Scoring.DefaultOutputCol): DataFrame =
      Scoring.score(rows, scorer, asList(features: _*), outputCol)

    /** Scores the first few rows now, and prints what was found. See [[Scoring.checkReport]]. */
    def check(scorer: Scorer, features: Seq[String]): Unit =
      println(Scoring.checkReport(rows, scorer, asList(features: _*)))
  }

  implicit final class ScorerOps(scorer: Scorer) {

    /** What scoring the table would take. See [[Scoring.estimate]]. */
    def estimate(rows: Dataset[_], features: Seq[String]): Estimate =
      Scoring.estimate(rows, scorer, asList(features: _*))
  }
}
