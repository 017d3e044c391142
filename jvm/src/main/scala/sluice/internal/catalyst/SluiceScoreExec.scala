package sluice.internal.catalyst

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric

import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics

/** Emits `kept` and then `produced` for each row of `child`, in the same partition and order. */
private[sluice] final case class SluiceScoreExec(
    features: Seq[Attribute],
    condition: Option[Attribute],
    kept: Seq[Attribute],
    produced: Seq[Attribute],
    spec: FrameSpec,
    totals: Option[Metrics],
    child: SparkPlan
) extends UnaryExecNode {
  override def output: Seq[Attribute] = kept ++ produced
  override def producedAttributes: AttributeSet = AttributeSet(produced)
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering.takeWhile(_.references.subsetOf(outputSet))
  override def outputPartitioning: Partitioning = child.outputPartitioning

  override lazy val metrics: Map[String, SQLMetric] = SqlTabMetrics.create(sparkContext)
  override def stringArgs: Iterator[Any] = Iterator(features, condition, produced, spec.toString)
  override protected def withNewChildInternal(newChild: SparkPlan): SluiceScoreExec = copy(child = newChild)

  override protected def doExecute(): RDD[InternalRow] = withBatches { source =>
    source.execute().mapPartitions(task(source.columns).fromBatches, preservesPartitioning = true)
  }.getOrElse(child.execute().mapPartitions(task(child.output).fromRows, preservesPartitioning = true))

  // Batches only save time, so a vendor's Spark whose scans differ is read by rows.
  private def withBatches[A](use: ColumnarSource => A): Option[A] =
    try {
      ColumnCopier.checkLinkage()
      if (condition.isEmpty && spec.features.forall(ColumnCopier.takes)) ColumnarSource.behind(child).map(use) else None
    } catch { case _: LinkageError => None }

  /** Sets up all that a task would, short of the native library. */
  private[catalyst] def checkLinkage(): Unit = task(withBatches(_.columns).getOrElse(child.output)).checkLinkage()

  private def task(input: Seq[Attribute]) =
    new ScoreTask(RowLayout(input, features, condition, kept), spec, new SqlTabMetrics(metrics, totals))
}
