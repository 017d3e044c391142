package sluice.internal.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.{CollapseProject, ColumnPruning, PushDownPredicates}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule

import sluice.internal.options.CacheOptions

/** Spark moves nothing past a node that it does not know. This rule does, so that fewer rows are sent and fewer columns
  * wait. Spark repeats it until the plan stops changing, and it leaves plans without the node alone.
  */
private[plan] object OptimizeScore extends Rule[LogicalPlan] with PredicateHelper {
  def apply(plan: LogicalPlan): LogicalPlan =
    if (!plan.exists(_.isInstanceOf[SluiceScore])) plan
    else {
      val moved = dropUnused(limitFirst(ScoreAndSort(PushDownInputFile(filterFirst(markStreams(plan))))))
      // Spark's own rules have had their turn, so what has just moved needs them again to reach the scan.
      if (moved.fastEquals(plan)) dropColumns(plan) else CollapseProject(ColumnPruning(PushDownPredicates(moved)))
    }

  private def markStreams(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case node: SluiceScore if node.isStreaming && !node.spec.isStream =>
      node.copy(spec = node.spec.copy(isStream = true))
  }

  private def filterFirst(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case filter @ Filter(condition, node: SluiceScore) =>
      val (before, after) = splitConjunctivePredicates(condition).partition { part =>
        part.deterministic && part.references.subsetOf(node.child.outputSet)
      }
      before.reduceOption(And).fold[LogicalPlan](filter) { early =>
        val filtered = node.copy(child = Filter(early, node.child))
        after.reduceOption(And).fold[LogicalPlan](filtered)(Filter(_, filtered))
      }
  }

  /** A limit at the root stays there as well, because Spark then reads only as many partitions as it needs. A stream's
    * limit never moves: a stateful operator commits only once all of its rows have been read.
    */
  private def limitFirst(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case limit @ Limit(rows, above @ Projected(node))
        if ((limit ne plan) || readsAll(node, rows)) && !limit.isStreaming && Projected.isPlain(above) =>
      Projected.withInput(above, Limit(rows, node.child))
    case limit @ LocalLimit(rows @ IntegerLiteral(most), above @ Projected(node))
        if !limit.isStreaming && node.maxRowsPerPartition.forall(_ > most) =>
      limit.copy(child = Projected.withInput(above, LocalLimit(rows, node.child)))
  }

  private def readsAll(node: SluiceScore, limit: Expression): Boolean = ScoreAndSort.isSorted(node.child) ||
    (node.spec.needsKeys && IntegerLiteral.unapply(limit).exists(_ > StartSmall.MostPreviewRows)) ||
    node.collect { case each: SluiceScore => each.spec.settings }.exists(CacheOptions.sendsBatches)

  private def dropUnused(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case project @ Project(_, node: SluiceScore) if project.references.intersect(node.producedAttributes).isEmpty =>
      project.copy(child = node.child)
  }

  private def dropColumns(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case project @ Project(_, node: SluiceScore) => project.copy(child = keeping(node, project.references))
    case project @ Project(_, filter @ Filter(_, node: SluiceScore)) =>
      project.copy(child = filter.copy(child = keeping(node, project.references ++ filter.references)))
  }

  private def keeping(node: SluiceScore, used: AttributeSet) =
    node.copy(dropped = (node.features ++ node.condition).filterNot(used.contains))
}
