package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count, Max, Min}
import org.apache.spark.sql.catalyst.plans.LeftSemiOrAnti
import org.apache.spark.sql.catalyst.plans.logical._

/** Lifts a filter with a call above a node that only leaves fewer rows. The filter may be what keeps another expression
  * from failing or from being paid for, so it passes only nodes that compute nothing of the kind.
  */
private[call] object LiftFilters extends PredicateHelper {
  def apply(plan: LogicalPlan): LogicalPlan = plan.transformDown { case SplitAggregate(split) => split }.transformUp {
    case join @ Join(left, _, LeftSemiOrAnti(_), condition, _) if condition.forall(cannotFail) =>
      takeOut(left, _ => true).fold[LogicalPlan](join) { case (input, call) =>
        Project(join.output, Filter(call, join.copy(left = input)))
      }
    case aggregate: Aggregate
        if aggregate.groupingExpressions.nonEmpty && !aggregate.isStreaming && aggregate.expressions.forall(
          cannotFail
        ) =>
      val keys = AttributeSet(aggregate.groupingExpressions.filter(_.isInstanceOf[Attribute]))
      takeOut(aggregate.child, _.subsetOf(keys)).fold[LogicalPlan](aggregate) { case (input, call) =>
        val columns = aggregate.aggregateExpressions ++ (call.references -- aggregate.outputSet).toSeq
        Project(aggregate.output, Filter(call, aggregate.copy(aggregateExpressions = columns, child = input)))
      }
  }

  /** A predicate on a projection's input, in terms of its output as far as that goes. */
  def above(project: Project, predicate: Expression): Expression = {
    val aliases = project.projectList.collect { case alias: Alias if !alias.child.foldable => alias }
    predicate.transformDown {
      case column: Attribute if project.outputSet.contains(column) => column
      case part if !ScoreCall.isIn(part) => aliases.find(_.child.semanticEquals(part)).fold(part)(_.toAttribute)
    }
  }

  private def cannotFail(expression: Expression): Boolean = expression match {
    case _: Attribute | _: Literal | _: Alias | _: And | _: Or | _: Not | _: IsNull | _: BinaryComparison |
        _: AggregateExpression | _: Count | _: Min | _: Max =>
      expression.children.forall(cannotFail)
    case _ => false
  }

  /** The plan without its last filter's calls, and those. */
  private def takeOut(plan: LogicalPlan, mayUse: AttributeSet => Boolean): Option[(LogicalPlan, Expression)] = {
    def from(filter: Filter, lifted: Expression => Option[Expression]) = {
      val (calls, rest) = splitConjunctivePredicates(filter.condition).partition { predicate =>
        ScoreCall.isIn(predicate) && lifted(predicate).exists(call => mayUse(call.references))
      }
      val canMove = filter.condition.deterministic && !rest.exists(ScoreCall.isIn)
      val input = rest.reduceOption(And).fold(filter.child)(Filter(_, filter.child))
      calls.flatMap(lifted(_)).reduceOption(And).filter(_ => canMove).map(input -> _)
    }
    plan match {
      case filter: Filter => from(filter, Some(_))
      case project @ Project(list, filter: Filter) =>
        // What the predicate uses is computed for every row anyway.
        def isSafe(predicate: Expression) =
          list.forall(one => cannotFail(one) || predicate.references.contains(one.toAttribute))
        from(filter, predicate => Some(above(project, predicate)).filter(isSafe)).map { case (input, calls) =>
          Project(list ++ (calls.references -- project.outputSet).toSeq, input) -> calls
        }
      case _ => None
    }
  }
}
