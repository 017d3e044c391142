package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.plans.logical.{Filter, Join, LogicalPlan, MergeRows}

/** An expression that must be evaluated below its node: a call, or a random condition that decides about one.
  *
  * @param conditions
  *   Spark evaluates it for the rows that meet all of them. None is ever null.
  */
private[call] final case class CallSite(expression: Expression, conditions: Seq[Expression]) {

  /** Whether it needs no other site's value. */
  def isReady: Boolean =
    !(expression.children ++ conditions).exists(ScoreCall.isIn) && conditions.forall(_.deterministic)

  def isLike(other: CallSite): Boolean = (expression eq other.expression) || expression.semanticEquals(other.expression)
}

/** Finds a node's calls, and the conditions under which Spark would reach each. */
private[call] object CallSites {
  def in(node: LogicalPlan): Vector[CallSite] = {
    val found = Vector.newBuilder[CallSite]
    replace(node) { site => found += site; None }
    found.result()
  }

  def replace(node: LogicalPlan)(valueOf: CallSite => Option[Expression]): LogicalPlan = {
    val isPredicate = node.isInstanceOf[Filter] || node.isInstanceOf[Join]

    // Of a predicate, it matters only whether it is true.
    def visit(expression: Expression, reached: Seq[Expression], isPredicate: Boolean): Expression = expression match {
      case _ if !ScoreCall.isIn(expression) => expression
      case _ =>
        def withChildren = {
          val children = expression.children
          val branches = branchesOf(expression, isPredicate)
          val deciding =
            children.zip(branches).collect { case (child, own) if ScoreCall.isIn(child) => own.tests }.flatten
          expression.withNewChildren(children.zip(branches).map { case (child, branch) =>
            val conditions = reached ++ branch.tests.map(_._2)
            // Evaluated twice, it might send one set of rows and use the scores of another.
            val isRandom = !child.deterministic && !ScoreCall.isIn(child) && deciding.exists(_._1 eq child)
            if (isRandom) valueOf(CallSite(child, conditions)).getOrElse(child)
            else visit(child, conditions, branch.isPredicate)
          })
        }
        Some(expression)
          .filter(_.isInstanceOf[ScoreCall])
          .flatMap(call => valueOf(CallSite(call, reached)))
          .getOrElse(withChildren)
    }
    node.mapExpressions(root => visit(root, conditionsOfRoot(node, root), isPredicate))
  }

  def usesLambdaVariable(expression: Expression): Boolean = {
    val bound = expression.collect { case lambda: LambdaFunction => lambda.arguments.map(_.exprId) }.flatten.toSet
    expression.exists {
      case variable: NamedLambdaVariable => !bound(variable.exprId)
      case _ => false
    }
  }

  /** @param all
    *   the siblings that decide whether a child is evaluated, each with what must hold of it
    */
  private final case class Branch(all: Seq[(Expression, Expression)] = Nil, isPredicate: Boolean = false) {
    lazy val tests: Seq[(Expression, Expression)] = all.filterNot(test => usesLambdaVariable(test._1))
  }

  private def isTrue(value: Expression) = value -> EqualNullSafe(value, Literal.TrueLiteral)
  private def notTrue(value: Expression) = value -> Not(isTrue(value)._2)
  private def notFalse(value: Expression) = value -> Not(EqualNullSafe(value, Literal.FalseLiteral))

  private def branchesOf(parent: Expression, isPredicate: Boolean): Seq[Branch] = {
    def cases(tested: Seq[Expression]) = tested.indices.flatMap { i =>
      val before = tested.take(i).map(notTrue)
      Seq(Branch(before, isPredicate = true), Branch(before :+ isTrue(tested(i)), isPredicate))
    } :+ Branch(tested.map(notTrue), isPredicate)
    parent match {
      case choice: If => cases(Seq(choice.predicate))
      case choice: CaseWhen => cases(choice.branches.map(_._1))
      case And(left, _) =>
        Seq(Branch(Nil, isPredicate), Branch(Seq(if (isPredicate) isTrue(left) else notFalse(left)), isPredicate))
      case Or(left, _) => Seq(Branch(Nil, isPredicate), Branch(Seq(notTrue(left)), isPredicate))
      case Coalesce(values) => values.indices.map(i => Branch(values.take(i).map(value => value -> IsNull(value))))
      case NaNvl(left, _) => Seq(Branch(), Branch(Seq(left -> IsNaN(left))))
      case aggregate: AggregateExpression =>
        Seq(Branch(aggregate.filter.toSeq.map(isTrue)), Branch(Nil, isPredicate = true))
      case action: MergeRows.Instruction =>
        Branch(Nil, isPredicate = true) +: action.children.tail.map(_ => Branch(Seq(isTrue(action.condition))))
      case _ => parent.children.map(_ => Branch())
    }
  }

  /** A row of a MERGE takes the first action that applies, among those for its kind of match. */
  private def conditionsOfRoot(node: LogicalPlan, root: Expression): Seq[Expression] = node match {
    case merge: MergeRows =>
      val (source, target) = (merge.isSourceRowPresent, merge.isTargetRowPresent)
      val kinds = Seq(
        merge.matchedInstructions -> Seq(isTrue(source), isTrue(target)),
        merge.notMatchedInstructions -> Seq(isTrue(source), notTrue(target)),
        merge.notMatchedBySourceInstructions -> Seq(notTrue(source), isTrue(target))
      )
      kinds.find(_._1.exists(_ eq root)).toSeq.flatMap { case (actions, matched) =>
        (matched ++ actions.takeWhile(_ ne root).map(earlier => notTrue(earlier.condition))).map(_._2)
      }
    case _ => Nil
  }
}
