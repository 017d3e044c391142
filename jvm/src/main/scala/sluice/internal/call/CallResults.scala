package sluice.internal.call

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.Literal.TrueLiteral
import org.apache.spark.sql.catalyst.plans.{FullOuter, LeftOuter, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical.{Expand, Join, LogicalPlan, Project}

import sluice.internal.plan.SluiceScore

/** Adds the nodes of one query, and remembers them, so that a row which a node below has scored is not sent again. */
private[call] final class CallResults extends AliasHelper {
  import CallResults._

  private val byNode = mutable.Map.empty[ExprId, Result]

  /** @param needed
    *   rows that meet all conditions of any of these need the value
    * @return
    *   `input` with more columns, and the value in terms of them
    */
  def add(input: LogicalPlan, expression: Expression, needed: Seq[Seq[Expression]]): (LogicalPlan, Expression) =
    (expression, input) match {
      // ROLLUP and its kin repeat each row.
      case (call: ScoreCall, expand: Expand) if (call +: needed.flatten).forall(isPassedOn(expand)) =>
        val (plan, value) = add(expand.child, call, needed)
        val columns = (value.references -- expand.outputSet).toSeq
        Expand(expand.projections.map(_ ++ columns), expand.output ++ columns, plan) -> value
      case (call: ScoreCall, _) =>
        find(input, call, needed) match {
          case Some((plan, known, Nil)) => plan -> known.value
          case Some((plan, known, missing)) => score(plan, call, missing, Some(known))
          case None => score(input, call, needed, None)
        }
      case (other, _) =>
        val (plan, columns) = withColumns(input, Seq(only(anyOf(needed), other)), "sluice_condition")
        plan -> columns.head
    }

  private def isPassedOn(expand: Expand)(expression: Expression) =
    expression.deterministic && expression.references.forall { column =>
      expand.projections.forall(_(expand.output.indexWhere(_.exprId == column.exprId)).semanticEquals(column))
    }

  private def score(input: LogicalPlan, call: ScoreCall, needed: Seq[Seq[Expression]], known: Option[Result]) = {
    val wanted = known.fold(anyOf(needed))(earlier => And(Not(earlier.isThere), anyOf(needed)))
    val (tested, condition) = withColumns(input, Seq(wanted).filter(_ != TrueLiteral), "sluice_sent")
    val isSent = condition.headOption.getOrElse(TrueLiteral)
    val (prepared, features) = withColumns(tested, call.children.map(only(isSent, _)), "sluice_feature")
    val produced = SluiceScore.newOutput(call.spec.added(call.name))
    val own = Result(call, needed, isSent, call.valueOf(produced))
    val result = known.fold(own) { earlier =>
      own.copy(isThere = Or(earlier.isThere, isSent), value = If(earlier.isThere, earlier.value, own.value))
    }
    byNode(produced.head.exprId) = result
    SluiceScore(features, condition.headOption, produced, Nil, call.specOn(input), prepared) -> result.value
  }

  /** The plan with an earlier result of the call in its output, and the needs which that is not sure to meet. */
  private def find(
      plan: LogicalPlan,
      call: Expression,
      needed: Seq[Seq[Expression]]
  ): Option[(LogicalPlan, Result, Seq[Seq[Expression]])] = {
    def search(
        at: LogicalPlan,
        translated: Expression => Expression
    ): Option[(LogicalPlan, Result, Seq[Seq[Expression]])] = {
      def below(child: LogicalPlan, next: Expression => Expression)(rebuilt: (LogicalPlan, Result) => LogicalPlan) =
        search(child, next)
          .map { case (found, result, missing) => (rebuilt(found, result), result, missing) }
          .filter { case (found, result, _) => result.columns.subsetOf(found.outputSet) }
      val here = Some(at).collect { case node: SluiceScore => byNode.get(node.produced.head.exprId) }.flatten
      here.filter(_.call.semanticEquals(translated(call))) match {
        case Some(result) => Some((at, result, needed.filterNot(need => result.covers(need.map(translated)))))
        case None =>
          at match {
            case project: Project =>
              below(project.child, translated.andThen(replaceAlias(_, getAliasMap(project)))) { (child, result) =>
                Project(project.projectList ++ (result.columns -- project.outputSet).toSeq, child)
              }
            case _ =>
              preserved(at).filter(translated(call).references subsetOf _.outputSet).headOption.flatMap { child =>
                below(child, translated)((next, _) => at.mapChildren(own => if (own eq child) next else own))
              }
          }
      }
    }
    search(plan, identity)
  }

  /** The children whose rows arrive as they were. An outer join makes up rows of nulls, for which nothing was scored. */
  private def preserved(plan: LogicalPlan): Seq[LogicalPlan] = plan match {
    case join: Join if join.joinType == LeftOuter => Seq(join.left)
    case join: Join if join.joinType == RightOuter => Seq(join.right)
    case join: Join => if (join.joinType == FullOuter) Nil else join.children
    case _ => if (plan.children.size == 1) plan.children else Nil
  }
}

private object CallResults {

  /** `value` is the call's wherever `isThere` holds, as it does for the rows that `scored` describes. */
  private final case class Result(
      call: ScoreCall,
      scored: Seq[Seq[Expression]],
      isThere: Expression,
      value: Expression
  ) {
    def columns: AttributeSet = value.references ++ isThere.references

    def covers(conditions: Seq[Expression]): Boolean = scored.exists(_.forall(ExpressionSet(conditions).contains))
  }

  private def anyOf(needed: Seq[Seq[Expression]]): Expression =
    if (needed.exists(_.isEmpty)) TrueLiteral else needed.map(_.reduce(And)).distinct.reduce(Or)

  /** The condition may be what keeps the value from failing, as with a division by zero. */
  private def only(condition: Expression, value: Expression): Expression =
    if (condition == TrueLiteral || value.children.isEmpty && value.deterministic) value
    else If(condition, value, Literal(null, value.dataType))

  private def withColumns(plan: LogicalPlan, values: Seq[Expression], name: String): (LogicalPlan, Seq[Attribute]) = {
    val columns = values.map {
      case column: Attribute => column
      case value => Alias(value, name)()
    }
    val added = columns.filter(_.isInstanceOf[Alias])
    (if (added.isEmpty) plan else Project(plan.output ++ added, plan), columns.map(_.toAttribute))
  }
}
