package sluice.internal.call

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.TempResolvedColumn
import org.apache.spark.sql.catalyst.expressions._

import sluice.internal.frame.{Feature, FeatureResolver, OutputNames, SparkTypes}
import sluice.internal.options.refuse
import sluice.internal.plan.Shim

/** Makes a scorer's call of resolved arguments, under the configuration of the session that analyses it.
  *
  * @param outputCol
  *   if given, the result is a generator of the columns that `score` adds. Spark moves no filter on those past it.
  */
private[sluice] final class CallBuilder(
    val name: String,
    urls: Vector[String],
    chosen: Map[String, String],
    outputCol: Option[String] = None
) extends (Seq[Expression] => Expression) {
  private val clientFrames = new ClientFrames

  def addingColumn(column: String): CallBuilder = new CallBuilder(name, urls, chosen, Some(column))

  def apply(arguments: Seq[Expression]): Expression =
    try build(arguments)
    catch {
      case mistake: IllegalArgumentException => throw new RefusedCall(s"Cannot call $name: ${mistake.getMessage}")
    }

  override def toString: String = name

  private def build(arguments: Seq[Expression]): Expression = {
    if (arguments.exists(CallSites.usesLambdaVariable))
      refuse("It cannot take a lambda's variable. Explode the array, call it on the rows, and collect_list the scores.")
    outputCol.foreach(OutputNames.refuseBlank)
    if (outputCol.isDefined && arguments.exists(_.exists(_.isInstanceOf[WindowExpression])))
      refuse("A feature cannot be a window function here. Select it as a column first.")
    val (frames, inputs) = arguments.toVector.partition(ClientFrames.isMark)
    val (features, values) = inputs.map(feature).unzip
    val (found, order) = FeatureResolver.spec(urls, chosen, features, SparkSession.active)
    val spec = frames.headOption.fold(found)(mark => found.copy(frame = clientFrames(mark)))
    val read = order.map(features.zip(values)).map { case (feature, value) =>
      if (SparkTypes.holds(feature.dataType)(SparkTypes.Variant.unapply))
        Shim.expression(feature.read(Shim.column(value)))
      else value
    }
    val call = ScoreCall(name, spec, read)
    CopiedFilters.noteWritten(call)

    val isParsed = spec.output.written != spec.output.dataType
    val added = spec.added(outputCol.getOrElse("value")).fieldNames.toSeq
    val parts = if (added.size == 1) Seq(call) else added.indices.map(GetStructField(call, _))
    def all = (if (isParsed) Shim.expression(spec.output.parsed(Shim.column(parts.head))) else parts.head) +: parts.tail
    def struct(names: Seq[String]) = CreateNamedStruct(
      names.zip(all).flatMap { case (n, part) => Seq(Literal(n), part) }
    )
    if (outputCol.isDefined) Inline(CreateArray(Seq(struct(added))))
    else if (!isParsed) call
    else if (added.size == 1) all.head
    else struct(added.map(_.stripPrefix("value_")))
  }

  private def feature(argument: Expression): (Feature, Expression) = {
    def named(value: Expression, name: String) =
      Feature.of(s"${text(asWritten(value))} AS $name", value.dataType, name) -> value
    argument match {
      case NamedArgumentExpression(key, value) => named(value, key)
      case alias: Alias => named(alias.child, alias.name)
      case value =>
        val written = asWritten(value)
        Feature.of(text(written), value.dataType, nameOf(written)) -> value
    }
  }

  /** Without the marks and casts that the analyser adds, so that a call is the same in every clause. */
  private def asWritten(value: Expression): Expression = value.transformUp {
    case marked: TempResolvedColumn => marked.child
    case OuterReference(column) => column
    case cast: Cast if cast.getTagValue(Cast.USER_SPECIFIED_CAST).isEmpty => cast.child
    case lateral: LateralColumnAliasReference => lateral.a
  }

  /** Without quotes and tables' names, as Spark names a column. Its own function for that changes within a line. */
  private def text(value: Expression): String = value.transformUp {
    case column: Attribute => PrettyAttribute(column.name, column.dataType)
    case constant: Literal => PrettyAttribute(constant.toString, constant.dataType)
    case member: GetStructField => PrettyAttribute(s"${member.child.sql}.${member.extractFieldName}", member.dataType)
  }.sql

  /** As `select` would name it. */
  private def nameOf(value: Expression): String = value match {
    case column: NamedExpression => column.name
    case member: GetStructField => member.extractFieldName
    case cast: Cast if cast.child.isInstanceOf[NamedExpression] => nameOf(cast.child)
    case _ => text(value)
  }
}
