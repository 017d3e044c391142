package sluice.internal.catalyst

import org.apache.spark.sql.{classic, DataFrame, Encoders, SparkSession}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

/** What Spark 4 spells differently from Spark 3.5. */
private[catalyst] object Shim {
  def frame(session: SparkSession, plan: LogicalPlan): DataFrame =
    new classic.Dataset(session.asInstanceOf[classic.SparkSession], plan, Encoders.row(plan.schema))
}
