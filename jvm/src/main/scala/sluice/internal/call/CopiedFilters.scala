package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{FullOuter, InnerLike, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.trees.TreeNodeTag

/** Spark takes a filter for cheap, and copies one on a join's key to the other side. This drops the copies of a call. */
private[call] object CopiedFilters extends PredicateHelper {
  private val WrittenOn = TreeNodeTag[AttributeSet]("sluice.writtenOn")

  def noteWritten(call: ScoreCall): Unit = call.setTagValue(WrittenOn, call.references)

  def apply(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case join: Join if join.joinType != FullOuter =>
      val right = if (join.joinType == RightOuter) join.right else withoutImplied(join.right, join.left, join)
      val dropsLeftRows = join.joinType.isInstanceOf[InnerLike] || join.joinType == RightOuter
      join.copy(left = if (dropsLeftRows) withoutImplied(join.left, right, join) else join.left, right = right)
  }

  private def withoutImplied(side: LogicalPlan, other: LogicalPlan, join: Join): LogicalPlan = {
    val predicates = join.condition.toSeq.flatMap(splitConjunctivePredicates)
    // This side's key may be a cast.
    val across = predicates
      .collect { case EqualTo(one, two) => Seq(one -> two, two -> one) }
      .flatten
      .collect { case (key, column: Attribute) if other.outputSet.contains(column) && !key.foldable => key -> column }
    def onOther(predicate: Expression) = predicate.transformDown { case part =>
      across.find(_._1.semanticEquals(part)).fold(part)(_._2)
    }
    lazy val implied = other.constraints ++ predicates.map(onOther)
    without(side, join.references) { (written, joined) =>
      ScoreCall.allIn(written).exists(call => !call.getTagValue(WrittenOn).contains(call.references)) &&
      implied.contains(onOther(joined))
    }
  }

  /** A copy may stand anywhere that a filter moves.
    *
    * @param keys
    *   the columns that the join's condition is made of
    * @param isCopy
    *   takes a predicate in terms of all columns, and in terms of the keys
    */
  private def without(plan: LogicalPlan, keys: AttributeSet)(isCopy: (Expression, Expression) => Boolean): LogicalPlan =
    plan match {
      case _ if !plan.expressions.forall(_.deterministic) => plan
      case filter: Filter =>
        val (copies, rest) = splitConjunctivePredicates(filter.condition).partition(own => isCopy(own, own))
        val input = without(filter.child, keys)(isCopy)
        if (copies.isEmpty) filter.withNewChildren(Seq(input)) else rest.reduceOption(And).fold(input)(Filter(_, input))
      case project: Project =>
        val ofKeys = project.copy(projectList = project.projectList.filter(column => keys.contains(column.toAttribute)))
        project.mapChildren(without(_, ofKeys.references) { (written, joined) =>
          isCopy(LiftFilters.above(project, written), LiftFilters.above(ofKeys, joined))
        })
      case join: Join if join.joinType.isInstanceOf[InnerLike] => join.mapChildren(without(_, keys)(isCopy))
      case _ => plan
    }
}
