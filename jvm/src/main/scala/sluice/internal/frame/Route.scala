package sluice.internal.frame

import org.apache.spark.sql.DataFrame

/** A way to score a DataFrame: the plan node, or `mapPartitions`. */
private[sluice] trait Route {
  def score(input: ScoringInput, outputCol: String): DataFrame

  def rowForm(input: ScoringInput): RowForm[_]
}
