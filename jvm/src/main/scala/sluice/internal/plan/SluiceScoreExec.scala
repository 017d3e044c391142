package sluice.internal.plan

import scala.util.Try

import org.apache.spark.SparkException
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan, Project, RepartitionOperation}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric

import sluice.SluiceException
import sluice.internal.cache.Cache
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Host, Metrics, Progress}
import sluice.internal.keyed.{InputsByKey, KeyedScoring}
import sluice.internal.rows.{ColumnCopier, RowLayout}

/** Emits `kept` and then `produced` for each row of `child`, in the same partition and order. */
private[sluice] final case class SluiceScoreExec(
    features: Seq[Attribute],
    condition: Option[Attribute],
    kept: Seq[Attribute],
    produced: Seq[Attribute],
    spec: FrameSpec,
    child: SparkPlan
) extends UnaryExecNode {
  override def output: Seq[Attribute] = kept ++ produced
  override def producedAttributes: AttributeSet = AttributeSet(produced)
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering.takeWhile(_.references.subsetOf(outputSet))
  override def outputPartitioning: Partitioning = child.outputPartitioning

  override lazy val metrics: Map[String, SQLMetric] = SqlTabMetrics.create(sparkContext)
  override def stringArgs: Iterator[Any] = Iterator(features, condition, produced, spec.toString)
  override protected def withNewChildInternal(newChild: SparkPlan): SluiceScoreExec = copy(child = newChild)

  override protected def doExecute(): RDD[InternalRow] = {
    Progress.watch(sparkContext, spec.settings.reporting, metric => metrics(metric.label), knownRows)
    if (spec.needsKeys) keyed()
    else
      withBatches(source => source.score(task(source.columns)))
        .getOrElse(child.execute().mapPartitions(task(child.output).fromRows, preservesPartitioning = true))
  }

  private def reports = new Metrics.All(new SqlTabMetrics(metrics), Host.current.totals(spec.settings.scorerId))

  /** Of a range, a local or cached table, a shuffle that has run, or a table that was analysed. */
  private def knownRows: Option[Long] = {
    def rowsOf(plan: LogicalPlan): Option[Long] = plan match {
      case leaf: LeafNode => Try(leaf.stats.rowCount).toOption.flatten.map(_.toLong)
      case _: Project | _: SluiceScore | _: RepartitionOperation => rowsOf(plan.children.head)
      case _ => None
    }
    logicalLink.filter(_ => condition.isEmpty && !spec.startsSmall).flatMap(rowsOf)
  }

  private def keyed(): RDD[InternalRow] = {
    val cache =
      try Cache.open(spec, session)
      // As a task's failure is quoted, which is what a Connect client can read.
      catch { case failure: SluiceException => throw new SparkException(failure.toString, failure) }
    val scoring = new KeyedScoring(layout(child.output), produced, spec, cache, reports)
    scoring(child.execute(), InputsByKey.mostTasks(session))
  }

  // Batches only save time, so a vendor's Spark whose scans differ is read by rows.
  private def withBatches[A](use: ColumnarSource => A): Option[A] =
    try {
      ColumnCopier.checkLinkage()
      val takesBatches = condition.isEmpty && !spec.isRouted && spec.features.forall(ColumnCopier.takes)
      if (takesBatches) ColumnarSource.behind(child, features).map(use) else None
    } catch { case _: LinkageError => None }

  /** Sets up all that a task would, short of the native library. */
  private[plan] def checkLinkage(): Unit = task(withBatches(_.columns).getOrElse(child.output)).checkLinkage()

  private def task(input: Seq[Attribute]) =
    new ScoreTask(layout(input), spec, reports)

  private def layout(input: Seq[Attribute]) = RowLayout(input, features, condition, kept)
}
