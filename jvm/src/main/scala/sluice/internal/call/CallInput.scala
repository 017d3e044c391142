package sluice.internal.call

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.Alias
import org.apache.spark.sql.catalyst.plans.logical.Project
import org.apache.spark.sql.functions.col

import sluice.internal.catalyst.Shim
import sluice.internal.frame.ScoringInput
import sluice.internal.options.refuse

/** What the outermost call of a query would score. That is how a Connect client names a table, features and a scorer. */
private[sluice] object CallInput {
  def of(query: DataFrame): ScoringInput = {
    val found = query.queryExecution.analyzed.collectFirst {
      case Project(columns, input) if columns.exists(ScoreCall.isIn) => columns.flatMap(ScoreCall.allIn).head -> input
    }
    val (call, input) = found.getOrElse(
      refuse("The call must stand in a select list, and each feature must be a value of each row, and no aggregate.")
    )
    val features = call.children.zipWithIndex.map { case (value, i) => Alias(value, ScoringInput.nameOf(i))() }
    val rows = Shim.frame(query.sparkSession, Project(features, input))
    ScoringInput(rows, rows.columns.toVector.map(col), call.specOn(input))
  }
}
