package sluice.internal.plan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

import sluice.internal.keyed.RerunCheck

/** Scored rows on their way into Spark's shuffle by ranges of `keys`, which [[RerunCheck]] watches. */
private[plan] final case class SluiceSortInput(keys: Seq[Expression], child: LogicalPlan) extends UnaryNode {
  override def output: Seq[Attribute] = child.output
  override def maxRows: Option[Long] = child.maxRows
  override protected def withNewChildInternal(newChild: LogicalPlan): SluiceSortInput = copy(child = newChild)
}

private[plan] final case class SluiceSortInputExec(keys: Seq[Expression], child: SparkPlan) extends UnaryExecNode {
  override def output: Seq[Attribute] = child.output
  override protected def withNewChildInternal(newChild: SparkPlan): SluiceSortInputExec = copy(child = newChild)
  override protected def doExecute(): RDD[InternalRow] = RerunCheck(child.execute(), output, keys, "values to sort by")
}
