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
    val equal = predicates.collect { case EqualTo(one: Attribute, two: Attribute) =>
      Seq(one -> two, two -> one)
    }.flatten
    val across = AttributeMap(equal.filter(pair => other.outputSet.contains(pair._2)))
    def onOther(predicate: Expression) = predicate.transform { case column: Attribute =>
      across.getOrElse(column, column)
    }
    lazy val implied = other.constraints ++ predicates.map(onOther)
    without(side) { predicate =>
      ScoreCall.allIn(predicate).exists(call => !call.getTagValue(WrittenOn).contains(call.references)) &&
      implied.contains(onOther(predicate))
    }
  }

  /** A copy may stand anywhere that a filter moves. */
  private def without(plan: LogicalPlan)(isCopy: Expression => Boolean): LogicalPlan = plan match {
    case _ if !plan.expressions.forall(_.deterministic) => plan
    case filter: Filter =>
      val (copies, rest) = splitConjunctivePredicates(filter.condition).partition(isCopy)
      val input = without(filter.child)(isCopy)
      if (copies.isEmpty) filter.withNewChildren(Seq(input)) else rest.reduceOption(And).fold(input)(Filter(_, input))
    case project: Project => project.mapChildren(without(_)(predicate => isCopy(LiftFilters.above(project, predicate))))
    case join: Join if join.joinType.isInstanceOf[InnerLike] => join.mapChildren(without(_)(isCopy))
    case _ => plan
  }
}
