package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftExistence, LeftOuter, LeftSemiOrAnti, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical._

import sluice.internal.options.CacheOptions
import sluice.internal.plan.StartSmall

/** Lifts a filter with a call above the nodes that drop rows. The filter may be what keeps another expression from
  * failing or from being paid for, so it passes only nodes that compute nothing of the kind.
  */
private[call] object LiftFilters extends PredicateHelper {

  /** A plan without the calls of its filters, and without the columns with calls that were computed after those. */
  private final case class Taken(input: LogicalPlan, calls: Expression, columns: Seq[Alias]) {
    def map(change: Expression => Expression): Taken =
      Taken(input, change(calls), columns.map(_.mapChildren(change).asInstanceOf[Alias]))
  }

  /** Below a join, a filter on a call's alias becomes one on the call, as Spark itself makes it before 4.2. */
  def withoutAliases(plan: LogicalPlan): LogicalPlan = plan.transformDown { case join: Join =>
    join.transformDown {
      case filter @ Filter(condition, project: Project) if (condition +: project.projectList).forall(_.deterministic) =>
        val named =
          project.projectList.filter(own => own.isInstanceOf[Alias] && condition.references.contains(own.toAttribute))
        if (named.isEmpty || !named.forall(ScoreCall.isIn)) filter
        else project.copy(child = Filter(replaceAlias(condition, getAliasMap(project)), project.child))
    }
  }

  def apply(plan: LogicalPlan): LogicalPlan = {
    val split = plan.transformDown {
      case SplitAggregate(nodes) => nodes
      case SplitJoin(nodes) => nodes
    }
    liftAll(split, None)
  }

  private def liftAll(plan: LogicalPlan, limit: Option[Int]): LogicalPlan =
    plan.mapChildren(liftAll(_, StartSmall.limitOnInput(plan, limit))) match {
      case join @ Join(_, _, LeftSemiOrAnti(_) | _: InnerLike, Some(_), _) => lifted(join, limit)
      case join @ Join(_, _, LeftSemiOrAnti(_), None, _) => lifted(join, limit)
      // As in LEFT JOIN ... WHERE other.id IS NULL.
      case filter @ Filter(condition, child)
          if !splitConjunctivePredicates(condition).forall(ScoreCall.isIn) && child.exists(_.isInstanceOf[Join]) =>
        lifted(filter, limit)
      case aggregate: Aggregate
          if aggregate.groupingExpressions.nonEmpty && !aggregate.isStreaming && aggregate.expressions.forall(
            CannotFail
          ) =>
        val keys = AttributeSet(aggregate.groupingExpressions.filter(_.isInstanceOf[Attribute]))
        // Right below a limit, repeated rows would be sent again.
        def mayMove(predicate: Expression) = predicate.references.subsetOf(keys) &&
          (limit.isEmpty || !ScoreCall.allIn(predicate).exists(_.hasRepeatedRows))
        takeOut(aggregate.child, limit, aggregate.references, mayMove).fold[LogicalPlan](aggregate) {
          case Taken(input, call, _) =>
            val columns = aggregate.aggregateExpressions ++ (call.references -- aggregate.outputSet).toSeq
            Project(aggregate.output, Filter(call, aggregate.copy(aggregateExpressions = columns, child = input)))
        }
      case other => other
    }

  /** A predicate on a projection's input, in terms of its output as far as that goes. */
  def above(project: Project, predicate: Expression): Expression = {
    val aliases = project.projectList.collect { case alias: Alias if !alias.child.foldable => alias }
    predicate.transformDown {
      case column: Attribute if project.outputSet.contains(column) => column
      case part if !ScoreCall.isIn(part) => aliases.find(_.child.semanticEquals(part)).fold(part)(_.toAttribute)
    }
  }

  private def lifted(node: LogicalPlan, limit: Option[Int]): LogicalPlan =
    takeOut(node, limit, AttributeSet.empty, _ => true).fold(node) { case Taken(input, calls, columns) =>
      val filtered = Filter(calls, input)
      if (input.output == node.output) filtered
      else Project(node.output.map(own => columns.find(_.exprId == own.exprId).getOrElse(own)), filtered)
    }

  /** Takes out the calls of the filters that may move to the plan's top.
    *
    * @param limit
    *   one that may cut the calls short there
    * @param used
    *   the columns that the nodes above compute with
    * @param mayMove
    *   whether a predicate, or a column's value, can pass those nodes
    */
  private def takeOut(
      plan: LogicalPlan,
      limit: Option[Int],
      used: AttributeSet,
      mayMove: Expression => Boolean
  ): Option[Taken] =
    plan match {
      case _ if !plan.expressions.forall(_.deterministic) => None
      case Filter(condition, child) =>
        val (calls, rest) = splitConjunctivePredicates(condition).partition(ScoreCall.isIn)
        if (!calls.forall(mayMove)) None
        else {
          val below = if (rest.forall(CannotFail)) takeOut(child, limit, used ++ plan.references, mayMove) else None
          val input = below.fold(child)(_.input)
          (below.map(_.calls) ++ calls).reduceOption(And).map {
            Taken(rest.reduceOption(And).fold(input)(Filter(_, input)), _, below.toSeq.flatMap(_.columns))
          }
        }
      case Project(list, child) =>
        val scored = list.collect { case alias: Alias if ScoreCall.isIn(alias) => alias }
        val rest = Project(list.filterNot(ScoreCall.isIn), child)
        def isSafe(predicate: Expression) =
          rest.projectList.forall(one => CannotFail(one) || alwaysUses(predicate, one.toAttribute))
        def mayPass(predicate: Expression) = Some(above(rest, predicate)).exists(up => isSafe(up) && mayMove(up))
        def mayFollow(column: Alias) = !used.contains(column.toAttribute) && mayMove(above(rest, column.child))
        val usedHere = used ++ AttributeSet(list.filterNot(_.isInstanceOf[Attribute]).flatMap(_.references))
        takeOut(child, limit, usedHere, predicate => mayPass(predicate) && scored.forall(mayFollow)).map { below =>
          val passed = below.columns.filter(column => rest.outputSet.contains(column.toAttribute))
          val kept = rest.copy(projectList = rest.projectList.filterNot(own => passed.exists(_.exprId == own.exprId)))
          val taken = below.copy(columns = passed ++ scored).map(above(kept, _))
          val needed = AttributeSet((taken.calls +: taken.columns).flatMap(_.references)) -- kept.outputSet
          taken.copy(input = Project(kept.projectList ++ needed.toSeq, below.input))
        }
      case join: Join =>
        val usedHere = used ++ join.references
        val sides = join.children.map { side =>
          if (!canLeave(join, side)) None
          else if (!mayRepeat(join, side)) takeOut(side, limit, usedHere, mayMove)
          else {
            def mayPass(predicate: Expression) =
              ScoreCall.allIn(predicate).forall(paysToDedupe(_, join, side, limit)) && mayMove(predicate)
            takeOut(side, limit, usedHere, mayPass).map(_.map(withRepeatedRows))
          }
        }
        val inputs = sides.zip(join.children).map { case (found, side) => found.fold(side)(_.input) }
        val taken = sides.flatten
        taken.map(_.calls).reduceOption(And).map(Taken(join.withNewChildren(inputs), _, taken.flatMap(_.columns)))
      case _ => None
    }

  /** Whether the column is computed for every row that the predicate sees. */
  private def alwaysUses(predicate: Expression, column: Attribute): Boolean = predicate match {
    case conditional: ConditionalExpression => conditional.alwaysEvaluatedInputs.exists(alwaysUses(_, column))
    case _: And | _: Or => alwaysUses(predicate.children.head, column)
    case _ => predicate.semanticEquals(column) || predicate.children.exists(alwaysUses(_, column))
  }

  /** Below a large limit, `dedupe` scores all rows. Below a small one, it sends an input again for each part of the
    * rows that has it, and a small table's inputs are in every part.
    */
  private def paysToDedupe(call: ScoreCall, join: Join, side: LogicalPlan, limit: Option[Int]): Boolean = {
    val settings = call.spec.settings
    def isLargest = join.children.forall(_.stats.sizeInBytes <= side.stats.sizeInBytes)
    settings.isSet(CacheOptions.cache) ||
    (settings.get(CacheOptions.dedupe).getOrElse(true) && limit.forall(_ <= StartSmall.MostPreviewRows && isLargest))
  }

  private def canLeave(join: Join, side: LogicalPlan): Boolean = {
    def isSafe(part: Expression): Boolean = part match {
      case _ if part.references.intersect(side.outputSet).isEmpty => true
      case _: And | _: BinaryComparison => part.children.forall(isSafe)
      case _ => CannotFail(part)
    }
    // A checkpoint holds the columns of a join of two streams.
    def isStateless = !join.children.forall(_.isStreaming)
    join.condition.forall(isSafe) && (join.joinType match {
      case LeftExistence(_) => side eq join.left
      case _: InnerLike => isStateless
      case LeftOuter => isStateless && (side eq join.left)
      case RightOuter => isStateless && (side eq join.right)
      case _ => false
    })
  }

  private def mayRepeat(join: Join, side: LogicalPlan): Boolean = join match {
    case Join(_, _, LeftExistence(_), _, _) => false
    case ExtractEquiJoinKeys(_, leftKeys, rightKeys, _, _, left, right, _) =>
      val (other, keys) = if (side eq left) (right, rightKeys) else (left, leftKeys)
      !other.distinctKeys.exists(_.subsetOf(ExpressionSet(keys)))
    case _ => true
  }

  private def withRepeatedRows(calls: Expression): Expression = calls.transformUp { case call: ScoreCall =>
    call.copy(hasRepeatedRows = true)
  }
}
