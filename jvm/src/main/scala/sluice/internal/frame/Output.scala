package sluice.internal.frame

import scala.util.Try

import org.apache.spark.sql.types._

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Settings}
import sluice.internal.protocol.{Protocols, SharedOptions}

/** The score's type, in which everything is nullable, and the outputs that fill it. */
private[sluice] final case class Output(dataType: DataType, fields: Vector[Field])

private[sluice] object Output {
  val ErrorType: StructType =
    new StructType().add("kind", StringType).add("status", IntegerType).add("message", StringType)

  def resolve(settings: Settings): Output = {
    val protocol = Protocols.of(settings)
    val ddl = settings(SharedOptions.outputType)
    def unfit(problem: String) = refuse(
      s"The outputType '$ddl' $problem. Write boolean, tinyint, smallint, int, bigint, float, double or string, an " +
        "array of one, or a struct of those, such as struct<label:string,probabilities:array<double>>."
    )
    def field(name: String, dataType: DataType): Field = (dataType match {
      case ArrayType(element, _) => Feature.plainType(element).map(Field(name, _, list = true))
      case _ => Feature.plainType(dataType).map(Field(name, _))
    }).getOrElse(unfit(s"asks for ${dataType.simpleString}, which no reply holds"))

    val output = Try(DataType.fromDDL(ddl)).getOrElse(unfit("is not a Spark type")) match {
      case StructType(members) =>
        if (!protocol.hasNamedOutputs)
          refuse(
            s"The outputType '$ddl' is a struct, but a reply of the protocol ${protocol.name} has no named outputs. " +
              "Take all of a row's values as an array, or one with outputIndex."
          )
        if (members.isEmpty) unfit("names no output")
        if (members.map(_.name).distinct.length < members.length) unfit("names an output twice")
        Output(StructType(members.map(_.copy(nullable = true))), members.toVector.map(m => field(m.name, m.dataType)))
      case single => Output(single, Vector(field("", single)))
    }
    protocol.checkOutputs(output.fields, settings)
    output
  }
}
