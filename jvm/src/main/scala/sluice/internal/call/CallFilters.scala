package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{FullOuter, InnerLike, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.trees.TreeNodeTag

/** Spark takes a filter for cheap, and copies and moves it to where it meets more rows. This undoes that for a call. */
private[call] object CallFilters extends PredicateHelper {
  private val WrittenOn = TreeNodeTag[AttributeSet]("sluice.writtenOn")

  def noteWritten(call: ScoreCall): Unit = call.setTagValue(WrittenOn, call.references)

  def apply(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case join: Join if join.joinType != FullOuter => withoutCopies(join)
    case aggregate: Aggregate if aggregate.groupingExpressions.nonEmpty && !aggregate.isStreaming =>
      filterGroups(aggregate)
  }

  /** The generator of [[CallBuilder]] has kept filters above it, and is a plain projection from now on. */
  def withoutGenerators(plan: LogicalPlan): LogicalPlan = plan.transformUp { case generate: Generate =>
    generate.generator match {
      case Inline(CreateArray(Seq(row: CreateNamedStruct), _)) if ScoreCall.isIn(row) =>
        val added = row.valExprs.zip(generate.generatorOutput).map { case (value, column) =>
          Alias(value, column.name)(column.exprId)
        }
        Project(generate.requiredChildOutput ++ added, generate.child)
      case _ => generate
    }
  }

  /** A filter on a join's key is copied to the other side. */
  private def withoutCopies(join: Join): Join = {
    val equal = join.condition.toSeq.flatMap(splitConjunctivePredicates).flatMap {
      case EqualTo(one: Attribute, other: Attribute) => Seq(one -> other, other -> one)
      case _ => Nil
    }
    def without(side: LogicalPlan, other: LogicalPlan) = {
      val across = AttributeMap(equal.filter(pair => other.outputSet.contains(pair._2)))
      val (rest, _) = takeOut(side) { predicate =>
        ScoreCall.allIn(predicate).exists(call => !call.getTagValue(WrittenOn).contains(call.references)) &&
        predicate.references.forall(across.contains) &&
        other.constraints.contains(predicate.transform { case column: Attribute => across.getOrElse(column, column) })
      }
      rest
    }
    val right = if (join.joinType == RightOuter) join.right else without(join.right, join.left)
    val dropsLeftRows = join.joinType.isInstanceOf[InnerLike] || join.joinType == RightOuter
    join.copy(left = if (dropsLeftRows) without(join.left, right) else join.left, right = right)
  }

  /** A filter on the keys needs one call for each group. */
  private def filterGroups(aggregate: Aggregate): LogicalPlan = {
    val keys = AttributeSet(aggregate.groupingExpressions.filter(_.isInstanceOf[Attribute]))
    val (input, predicates) = takeOut(aggregate.child)(_.references.subsetOf(keys))
    predicates.reduceOption(And).fold[LogicalPlan](aggregate) { condition =>
      val columns = aggregate.aggregateExpressions ++ (condition.references -- aggregate.outputSet).toSeq
      Project(aggregate.output, Filter(condition, aggregate.copy(aggregateExpressions = columns, child = input)))
    }
  }

  /** The plan without the chosen predicates that have a call, and those. They may stand anywhere that a filter moves. */
  private def takeOut(plan: LogicalPlan)(isChosen: Expression => Boolean): (LogicalPlan, Seq[Expression]) = {
    plan match {
      case _ if !plan.expressions.forall(_.deterministic) => plan -> Nil
      case filter: Filter =>
        val (taken, rest) =
          splitConjunctivePredicates(filter.condition).partition(p => ScoreCall.isIn(p) && isChosen(p))
        val (input, lower) = takeOut(filter.child)(isChosen)
        (
          if (taken.isEmpty) filter.withNewChildren(Seq(input))
          else rest.reduceOption(And).fold(input)(Filter(_, input)),
          lower ++ taken
        )
      case project: Project =>
        val aliases = project.projectList.collect { case alias: Alias if !alias.child.foldable => alias }
        def above(predicate: Expression) = predicate.transformDown {
          case column: Attribute if project.outputSet.contains(column) => column
          case part =>
            aliases.find(alias => !ScoreCall.isIn(part) && alias.child.semanticEquals(part)).fold(part)(_.toAttribute)
        }
        val (input, taken) = takeOut(project.child)(predicate => isChosen(above(predicate)))
        project.withNewChildren(Seq(input)) -> taken.map(above)
      case join: Join if join.joinType.isInstanceOf[InnerLike] =>
        val (inputs, taken) = join.children.map(takeOut(_)(isChosen)).unzip
        join.withNewChildren(inputs) -> taken.flatten
      case _ => plan -> Nil
    }
  }
}
