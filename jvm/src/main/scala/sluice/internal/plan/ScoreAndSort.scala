package sluice.internal.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._

import sluice.internal.options.CacheOptions

/** Keeps a sort above the node from sending more rows than the query needs. */
private[plan] object ScoreAndSort {
  def apply(plan: LogicalPlan): LogicalPlan = if (plan.isStreaming) plan else rewrite(plan, None)

  def isSorted(plan: LogicalPlan): Boolean = plan match {
    case sort: Sort => sort.global
    case project: Project => isSorted(project.child)
    case _ => false
  }

  private def rewrite(plan: LogicalPlan, limit: Option[Int]): LogicalPlan = plan match {
    case LocalLimit(IntegerLiteral(rows), _) => plan.mapChildren(rewrite(_, Some(rows)))
    case _: Project => plan.mapChildren(rewrite(_, limit))
    case sort: Sort if sort.global =>
      val input = limit.fold(scoredOnce(sort.child, sort.order.map(_.child)))(topFirst(sort.child, sort.order, _))
      sort.withNewChildren(Seq(rewrite(input, None)))
    case ranged: RepartitionByExpression if ranged.partitionExpressions.exists(_.isInstanceOf[SortOrder]) =>
      plan.mapChildren(input => rewrite(scoredOnce(input, ranged.partitionExpressions.flatMap(_.children)), None))
    case _ => plan.mapChildren(rewrite(_, None))
  }

  /** Where the order does not depend on the score, only the first rows are scored. */
  private def topFirst(input: LogicalPlan, order: Seq[SortOrder], rows: Int): LogicalPlan = input match {
    case Projected(node) if Projected.isPlain(input) && node.maxRows.forall(_ > rows) =>
      val below = order.map(key => key.copy(child = Projected.atNode(key.child, input), sameOrderExpressions = Nil))
      if (!below.forall(key => key.deterministic && key.references.subsetOf(node.child.outputSet))) input
      else Projected.withInput(input, Limit(Literal(rows), Sort(below, global = true, node.child)))
    case _ => input
  }

  /** A sort reads its input twice, the first time for a sample. A shuffle's files can be read twice for nothing. This one
    * goes by the rows' partition, since a task that runs again may get other scores.
    */
  private def scoredOnce(input: LogicalPlan, keys: Seq[Expression]): LogicalPlan =
    if (!scoresInLastStage(input)) input
    else {
      val partition = Alias(SparkPartitionID(), "sluice_partition")()
      val stored = RepartitionByExpression(Seq(partition.toAttribute), Project(input.output :+ partition, input), None)
      SluiceSortInput(keys, Project(input.output, stored))
    }

  private def scoresInLastStage(plan: LogicalPlan): Boolean = plan match {
    case node: SluiceScore => !node.spec.settings.isSet(CacheOptions.cache)
    case _: Aggregate | _: Window | _: Sort | _: GlobalLimit | _: RebalancePartitions => false
    case moved: RepartitionOperation if moved.shuffle => false
    case _ => plan.children.exists(scoresInLastStage)
  }
}
