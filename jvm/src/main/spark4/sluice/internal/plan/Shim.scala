package sluice.internal.plan

import org.apache.spark.sql.{classic, Column, DataFrame, Encoders, SparkSession}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

/** What Spark 4 spells differently from Spark 3.5. */
private[sluice] object Shim {
  def frame(session: SparkSession, plan: LogicalPlan): DataFrame =
    new classic.Dataset(session.asInstanceOf[classic.SparkSession], plan, Encoders.row(plan.schema))

  def column(expression: Expression): Column =
    new classic.ClassicConversions.ColumnConstructorExt(null).apply(expression)

  def expression(column: Column): Expression = classic.ColumnConversions.expression(column)
}
