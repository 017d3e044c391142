package sluice.internal.plan

import org.apache.spark.sql.{Column, DataFrame, Dataset, Encoders, SparkSession}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

/** What Spark 3.5 spells differently from Spark 4. */
private[sluice] object Shim {
  def frame(session: SparkSession, plan: LogicalPlan): DataFrame = new Dataset(session, plan, Encoders.row(plan.schema))

  def column(expression: Expression): Column = new Column(expression)

  def expression(column: Column): Expression = column.expr
}
