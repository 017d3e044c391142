package sluice.internal.call

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.Alias
import org.apache.spark.sql.catalyst.plans.logical.Project
import org.apache.spark.sql.functions.col

import sluice.internal.frame.ScoringInput
import sluice.internal.options.refuse
import sluice.internal.plan.{PlanRoute, Shim}

/** What the outermost call of a query would score. That is how a Connect client names a table, features and a scorer. */
private[sluice] object CallInput {

  /** For a method such as `forget`, which must not go beyond the rows that the query gives. */
  def ofOnlyCall(query: DataFrame, method: String): ScoringInput = query.queryExecution.analyzed match {
    case Project(Seq(Alias(_: ScoreCall, _)), _) => of(query)
    case _ =>
      refuse(
        s"The query of $method must select one call and nothing else, as in SELECT f(id) FROM t WHERE id = 7. Put " +
          "any condition, limit or order into WHERE or a subquery."
      )
  }

  def of(query: DataFrame): ScoringInput = {
    val found = query.queryExecution.analyzed.collectFirst {
      case Project(columns, input) if columns.exists(ScoreCall.isIn) => columns.flatMap(ScoreCall.allIn).head -> input
    }
    val (call, input) = found.getOrElse(
      refuse("The call must stand in a select list, and each feature must be a value of each row, and no aggregate.")
    )
    val features = call.children.zipWithIndex.map { case (value, i) => Alias(value, ScoringInput.nameOf(i))() }
    val rows = Shim.frame(query.sparkSession, Project(features, input))
    ScoringInput(rows, rows.columns.toVector.map(col), call.specOn(input), PlanRoute)
  }
}
