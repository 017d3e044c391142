package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}

import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics

/** Appends `produced` to each row of `child`.
  *
  * @param dropped
  *   features that nothing above uses, which need not wait for their score
  */
private[sluice] final case class SluiceScore(
    features: Seq[Attribute],
    produced: Seq[Attribute],
    dropped: Seq[Attribute],
    spec: FrameSpec,
    totals: Option[Metrics],
    child: LogicalPlan
) extends UnaryNode {
  def kept: Seq[Attribute] = child.output.filterNot(AttributeSet(dropped).contains)

  override def output: Seq[Attribute] = kept ++ produced
  override def producedAttributes: AttributeSet = AttributeSet(produced)
  override def maxRows: Option[Long] = child.maxRows
  override def maxRowsPerPartition: Option[Long] = child.maxRowsPerPartition
  override def stringArgs: Iterator[Any] = Iterator(features, produced, spec.toString)
  override protected def withNewChildInternal(newChild: LogicalPlan): SluiceScore = copy(child = newChild)
}

private[catalyst] object PlanSluiceScore extends SparkStrategy {
  def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case node: SluiceScore =>
      Seq(SluiceScoreExec(node.features, node.kept, node.produced, node.spec, node.totals, planLater(node.child)))
    case _ => Nil
  }
}
