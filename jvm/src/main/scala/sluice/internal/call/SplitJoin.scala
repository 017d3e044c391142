package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.InnerLike
import org.apache.spark.sql.catalyst.plans.logical.{Filter, Join, LogicalPlan}

/** An inner join, as a filter with those of its calls that need both sides or are not keys, above the rest. */
private[call] object SplitJoin extends PredicateHelper {
  def unapply(node: LogicalPlan): Option[LogicalPlan] = node match {
    case join @ Join(_, _, _: InnerLike, Some(condition), _) =>
      def isOneSided(part: Expression) = join.children.exists(part.references subsetOf _.outputSet)
      def isKey(predicate: Expression) = predicate match {
        case Equality(one, other) => isOneSided(one) && isOneSided(other)
        case _ => false
      }
      val predicates = splitConjunctivePredicates(condition)
      // Where there are keys, fewer rows leave the join than enter it, as a rule.
      val (after, during) = predicates.partition { predicate =>
        ScoreCall.allIn(predicate).exists(!isOneSided(_) || (!isKey(predicate) && predicates.exists(isKey)))
      }
      after.reduceOption(And).map(Filter(_, join.copy(condition = during.reduceOption(And))))
    case _ => None
  }
}
