package sluice.internal.call

import scala.annotation.tailrec

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer._
import org.apache.spark.sql.catalyst.plans.InnerLike
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern

import sluice.internal.plan.PlanRoute

/** Turns each [[ScoreCall]] into the plan node, once Spark's own rules have run. */
private[sluice] object ExtractCalls extends Rule[LogicalPlan] with PredicateHelper {
  def install(session: SparkSession): Unit = {
    PlanRoute.install(session)
    val hooks = session.experimental
    hooks.synchronized {
      if (!hooks.extraOptimizations.contains(this)) hooks.extraOptimizations +:= this
    }
  }

  def apply(plan: LogicalPlan): LogicalPlan = plan match {
    // It comes here again, as a join.
    case subquery: Subquery if subquery.correlated => plan
    case _ if !plan.containsPattern(TreePattern.SCALA_UDF) || !plan.exists(hasCalls) => plan
    case _ =>
      val plain = withoutGenerators(LiftFilters.withoutAliases(plan))
      val extracted = extractAll(LiftFilters(CopiedFilters(plain)), new CallResults)
      CollapseProject(RemoveNoopOperators(ColumnPruning(SimplifyExtractValueOps(extracted))))
  }

  /** Throws if a call of the plan has no one table to run on. */
  def check(plan: LogicalPlan): Unit = plan.foreach {
    case join: Join if !join.joinType.isInstanceOf[InnerLike] =>
      join.condition.toSeq.flatMap(ScoreCall.allIn).foreach(inputOf(join, _))
    case _ =>
  }

  // A command such as Delta's UPDATE puts its expressions into queries of its own.
  private def hasCalls(node: LogicalPlan) =
    !node.isInstanceOf[Command] && node.children.nonEmpty && node.expressions.exists(ScoreCall.isIn)

  /** The generator of [[CallBuilder]] has kept filters above it, and is a plain projection from now on. */
  private def withoutGenerators(plan: LogicalPlan): LogicalPlan = plan.transformUp { case generate: Generate =>
    generate.generator match {
      case Inline(CreateArray(Seq(row: CreateNamedStruct), _)) if ScoreCall.isIn(row) =>
        val added = row.valExprs.zip(generate.generatorOutput).map { case (value, column) =>
          Alias(value, column.name)(column.exprId)
        }
        Project(generate.requiredChildOutput ++ added, generate.child)
      case _ => generate
    }
  }

  private def extractAll(plan: LogicalPlan, results: CallResults): LogicalPlan = plan.transformUp {
    case node if hasCalls(node) =>
      val extracted = split(node).fold(extract(node, results))(extractAll(_, results))
      if (extracted.output.map(_.exprId) == node.output.map(_.exprId)) extracted else Project(node.output, extracted)
  }

  /** The same as several nodes, where that sends fewer rows or is needed to give each call an input. */
  private def split(node: LogicalPlan): Option[LogicalPlan] = node match {
    case Filter(condition: And, child) =>
      val (first, rest) = splitConjunctivePredicates(condition).partition(p => p.deterministic && !ScoreCall.isIn(p))
      Some((first.reduceOption(And) ++ rest).foldLeft(child)((input, predicate) => Filter(predicate, input)))
    case _ => SplitJoin.unapply(node).orElse(SplitAggregate.unapply(node))
  }

  @tailrec private def extract(node: LogicalPlan, results: CallResults): LogicalPlan = {
    val (ready, waiting) = CallSites.in(node).partition(_.isReady)
    if (ready.isEmpty && waiting.isEmpty) node
    else {
      // One node serves all uses of a call, if none of them waits for another call.
      val chosen = ready.find(site => !waiting.exists(site.isLike)).orElse(ready.headOption).getOrElse {
        throw new RefusedCall(
          s"Cannot call ${waiting.head.expression.prettyName} here. Call it in a subquery's select list."
        )
      }
      val input = inputOf(node, chosen.expression)
      val needed = ready.filter(chosen.isLike).map(_.conditions.filter(_.references.subsetOf(input.outputSet)))
      val (scored, value) = results.add(input, chosen.expression, needed)
      val replaced = CallSites.replace(node)(site => Some(value).filter(_ => site.isLike(chosen) && site.isReady))
      val index = node.children.indexWhere(_ eq input)
      extract(replaced.withNewChildren(node.children.updated(index, scored)), results)
    }
  }

  private def inputOf(node: LogicalPlan, call: Expression): LogicalPlan =
    node.children.find(call.references subsetOf _.outputSet).getOrElse {
      throw new RefusedCall(
        s"Cannot call ${call.prettyName} on columns of both tables, in the condition of an outer, semi or anti join or " +
          "of a correlated subquery. Use an inner join, or join first and call it on the result."
      )
    }
}
