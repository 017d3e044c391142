package sluice.internal.plan

import org.apache.spark.sql.catalyst.expressions.{AliasHelper, Expression}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}

/** The node under any number of projections. */
private[plan] object Projected extends AliasHelper {
  def unapply(plan: LogicalPlan): Option[SluiceScore] = plan match {
    case node: SluiceScore => Some(node)
    case project: Project => unapply(project.child)
    case _ => None
  }

  // A value such as spark_partition_id() would change if the rows were gathered first.
  def isPlain(projected: LogicalPlan): Boolean = projected match {
    case project: Project => project.projectList.forall(_.deterministic) && isPlain(project.child)
    case _ => true
  }

  def withInput(projected: LogicalPlan, input: LogicalPlan): LogicalPlan = projected match {
    case node: SluiceScore => node.copy(child = input)
    case project => project.mapChildren(withInput(_, input))
  }

  /** An expression of the projections' output, in terms of the node's. */
  def atNode(expression: Expression, projected: LogicalPlan): Expression = projected match {
    case project: Project => atNode(replaceAlias(expression, getAliasMap(project)), project.child)
    case _ => expression
  }
}
