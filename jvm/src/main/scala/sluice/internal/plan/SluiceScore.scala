package sluice.internal.plan

import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.types.StructType

import sluice.internal.frame.FrameSpec

/** Appends `produced` to each row of `child`.
  *
  * @param condition
  *   a boolean that is never null. A row for which it is false is not sent, and gets nulls.
  * @param dropped
  *   inputs that nothing above uses, which need not wait for their score
  */
private[sluice] final case class SluiceScore(
    features: Seq[Attribute],
    condition: Option[Attribute],
    produced: Seq[Attribute],
    dropped: Seq[Attribute],
    spec: FrameSpec,
    child: LogicalPlan
) extends UnaryNode {
  def kept: Seq[Attribute] = child.output.filterNot(AttributeSet(dropped).contains)

  override def output: Seq[Attribute] = kept ++ produced
  override def producedAttributes: AttributeSet = AttributeSet(produced)
  override def maxRows: Option[Long] = child.maxRows
  override def maxRowsPerPartition: Option[Long] = child.maxRowsPerPartition
  override def stringArgs: Iterator[Any] = Iterator(features, condition, produced, spec.toString)
  override protected def withNewChildInternal(newChild: LogicalPlan): SluiceScore = copy(child = newChild)
}

private[sluice] object SluiceScore {
  def newOutput(added: StructType): Seq[Attribute] =
    added.map(field => AttributeReference(s"sluice_${field.name}", field.dataType)())
}

private[plan] object PlanSluiceScore extends SparkStrategy {
  def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case node: SluiceScore =>
      import node._
      Seq(SluiceScoreExec(features, condition, kept, produced, spec, planLater(child)))
    case SluiceSortInput(keys, child) => Seq(SluiceSortInputExec(keys, planLater(child)))
    case _ => Nil
  }
}
