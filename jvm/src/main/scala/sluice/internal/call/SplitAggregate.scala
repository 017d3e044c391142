package sluice.internal.call

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, Project}

/** Moves a call out of an aggregate, unless it stands within an aggregate function. */
private[call] object SplitAggregate {
  def unapply(plan: LogicalPlan): Option[LogicalPlan] = plan match {
    case aggregate: Aggregate => withKeysBefore(aggregate).orElse(withCallsAfter(aggregate))
    case _ => None
  }

  private def withKeysBefore(aggregate: Aggregate): Option[LogicalPlan] = {
    val keys = aggregate.groupingExpressions.filter(ScoreCall.isIn).map(Alias(_, "sluice_key")())
    val prepared = aggregate.withNewChildren(Seq(Project(aggregate.child.output ++ keys, aggregate.child)))
    if (keys.isEmpty) None
    else
      Some(prepared.transformExpressionsDown { case part =>
        keys.find(_.child.semanticEquals(part)).fold(part)(_.toAttribute)
      })
  }

  /** A call outside of the aggregate functions is made once for each group. */
  private def withCallsAfter(aggregate: Aggregate): Option[LogicalPlan] = {
    def callsAfter(part: Expression): Boolean =
      part.isInstanceOf[ScoreCall] || (!part.isInstanceOf[AggregateExpression] && part.children.exists(callsAfter))
    val inner = mutable.Buffer.empty[NamedExpression]
    def ofGroup(part: Expression): Expression =
      if (part.isInstanceOf[Attribute]) {
        if (!inner.contains(part)) inner += part.asInstanceOf[Attribute]
        part
      } else if (
        part.isInstanceOf[AggregateExpression] || aggregate.groupingExpressions.exists(_.semanticEquals(part))
      ) {
        if (!inner.exists(_.children.exists(_.semanticEquals(part))))
          inner += Alias(part, "sluice_aggregate")()
        inner.find(_.children.exists(_.semanticEquals(part))).getOrElse(inner.last).toAttribute
      } else part.mapChildren(ofGroup)
    val outer = aggregate.aggregateExpressions.map { column =>
      if (callsAfter(column)) column.mapChildren(ofGroup).asInstanceOf[NamedExpression]
      else {
        if (!inner.contains(column)) inner += column
        column.toAttribute
      }
    }
    if (outer.exists(ScoreCall.isIn)) Some(Project(outer, aggregate.copy(aggregateExpressions = inner.toVector)))
    else None
  }
}
