package sluice.internal.call

import org.apache.spark.sql.{AnalysisException, SparkSession}
import org.apache.spark.sql.catalyst.analysis.TypeCheckResult
import org.apache.spark.sql.catalyst.expressions.{Attribute, CreateNamedStruct, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.trees.TreePattern
import org.apache.spark.sql.types.{DataType, StructType}

import sluice.internal.Placeholder
import sluice.internal.frame.{Feature, FrameSpec}
import sluice.internal.options.CacheOptions

/** A call of a model on `children`, until [[ExtractCalls]] turns it into the plan node. It is deterministic, or Spark
  * would refuse it in an aggregate and in an order.
  *
  * @param hasRepeatedRows
  *   it was moved above a join that may repeat its rows, so equal inputs are sent once
  */
private[sluice] final case class ScoreCall(
    name: String,
    spec: FrameSpec,
    children: Seq[Expression],
    hasRepeatedRows: Boolean = false
) extends Placeholder {
  private def members = spec.added("value").map(field => field.copy(name = field.name.stripPrefix("value_")))

  override lazy val dataType: DataType = if (members.size == 1) members.head.dataType else StructType(members)
  override def nullable: Boolean = members.size == 1

  /** The call's value, from the node's output. */
  def valueOf(produced: Seq[Attribute]): Expression =
    if (members.size == 1) produced.head
    else CreateNamedStruct(members.zip(produced).flatMap { case (member, value) => Seq(Literal(member.name), value) })

  /** Spark spells a column as it was asked for, but a model knows it by the table's own spelling. */
  def specOn(input: LogicalPlan): FrameSpec = {
    lazy val spelled = input.flatMap(_.output).map(column => column.exprId -> column.name).toMap
    val dedupe = Map(CacheOptions.dedupe.name -> "true").filter(_ => hasRepeatedRows)
    val settings = spec.settings.copy(values = dedupe ++ spec.settings.values)
    def respelled(features: Vector[Feature]) = features.zip(children).map {
      case (feature, column: Attribute) if feature.field.name == column.name && feature.column == column.name =>
        val own = spelled.get(column.exprId).filter(_.equalsIgnoreCase(column.name))
        feature.copy(field = feature.field.copy(name = own.getOrElse(column.name)))
      case (feature, _) => feature
    }
    val steps = spec.steps.map(_.map(own => own.copy(features = respelled(own.features))))
    spec.copy(settings = settings, features = respelled(spec.features), steps = steps)
  }

  /** Each session that analyses a query with the call comes by here, and a Column belongs to none of them. */
  override def checkInputDataTypes(): TypeCheckResult = {
    SparkSession.getActiveSession.foreach(ExtractCalls.install)
    TypeCheckResult.TypeCheckSuccess
  }

  /** From Spark 4.2 on, this keeps a filter on the call's alias from being copied below it. */
  def expensive: Boolean = true

  // Spark then makes no runtime filter of a subplan with the call, which would run it once more.
  override protected val nodePatterns: Seq[TreePattern.TreePattern] = Seq(TreePattern.SCALA_UDF)

  def misplaced: RuntimeException = new UnsupportedOperationException(
    s"$name cannot be called here, where Spark evaluates it row by row, as in VALUES or in a filter on nothing but a " +
      "table's partition columns. Call it in a select list, or use the table function. If it comes from another " +
      "session's view, call sluice.sql.Scoring.install(session) first."
  )

  override def prettyName: String = name
  override def toString: String = s"$name(${children.mkString(", ")})"
  override protected def stringArgs: Iterator[Any] = children.iterator
  override lazy val canonicalized: Expression = ScoreCall("", spec, children.map(_.canonicalized))
  override protected def withNewChildrenInternal(next: IndexedSeq[Expression]): Expression = copy(children = next)
}

private[sluice] object ScoreCall {
  def isIn(expression: Expression): Boolean =
    expression.containsPattern(TreePattern.SCALA_UDF) && expression.exists(_.isInstanceOf[ScoreCall])

  def allIn(expression: Expression): Seq[ScoreCall] = expression.collect { case call: ScoreCall => call }
}

/** A query that cannot be run, as Spark and its clients know one. */
private[sluice] final class RefusedCall(message: String)
    extends AnalysisException(message, None, None, None, None, Map.empty[String, String], Array.empty)
