package sluice.internal.frame

import java.time.{Instant, ZoneId, ZoneOffset}

import scala.util.Try

import org.apache.spark.sql.{Column, DataFrame}
import org.apache.spark.sql.functions.{call_function, col}
import org.apache.spark.sql.types._

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Settings}
import sluice.internal.protocol.{Protocols, SharedOptions}

/** The score's type, in which everything is nullable, and the outputs that fill it.
  *
  * @param zone
  *   of the timestamps that a reply gives without one
  */
private[sluice] final case class Output(dataType: DataType, fields: Vector[Field], zone: ZoneId) {

  /** What a route writes: a variant is its JSON. */
  def written: DataType = SparkTypes.withStrings(dataType)(SparkTypes.Variant.unapply)

  /** Gives what a route has written its own type. */
  def parsed(value: Column): Column = SparkTypes.convert(value, dataType) { case SparkTypes.Variant() =>
    call_function("parse_json", _)
  }

  def finish(scored: DataFrame, name: String): DataFrame =
    if (written == dataType) scored else scored.withColumn(name, parsed(col(s"`${name.replace("`", "``")}`")))

  /** Of a value of `wire.Type.Timestamp`. */
  def epochMicros(stored: Long): Long = if ((stored & 1) == 0) stored >> 1
  else {
    val moment: Instant = ValueText.inUtc(stored >> 1).atZone(zone).toInstant
    moment.getEpochSecond * 1000000 + moment.getNano / 1000
  }
}

private[sluice] object Output {
  val ErrorType: StructType =
    new StructType().add("kind", StringType).add("status", IntegerType).add("message", StringType)

  def resolve(settings: Settings, sessionZone: => ZoneId = ZoneOffset.UTC): Output = {
    val protocol = Protocols.of(settings)
    val ddl = settings(SharedOptions.outputType)
    def unfit(problem: String) = refuse(
      s"The outputType '$ddl' $problem. Write a type such as double, string, array<float> or " +
        "struct<label:string,probabilities:map<string,double>>."
    )
    def field(name: String, dataType: DataType): Field = {
      val made =
        Fields.of(name, dataType, isScore = true)(part => unfit(s"asks for ${part.simpleString}, which no reply holds"))
      if (!protocol.carries(made))
        refuse(
          s"The outputType '$ddl' asks for ${dataType.simpleString}, which no reply of the protocol ${protocol.name} " +
            "holds. Take a number or an array of them, or set protocol."
        )
      made
    }

    // Counted in the text, since Spark's parser takes long over a deep type.
    val levels = ddl.scanLeft(0)((open, c) => if (c == '<') open + 1 else if (c == '>') open - 1 else open).max
    if (levels > Fields.MostLevels)
      refuse(s"The outputType is nested more than ${Fields.MostLevels} levels deep. Take less of the reply.")
    val declared = Try(DataType.fromDDL(ddl)).getOrElse(unfit("is not a Spark type"))
    val dataType = SparkTypes.withStrings(declared)(_ => false)
    val repeatsName = SparkTypes.holds(dataType) {
      case members: StructType => members.fieldNames.distinct.length < members.length
      case _ => false
    }
    if (repeatsName) unfit("names an output twice")
    val fields = declared match {
      case StructType(members) =>
        if (!protocol.hasNamedOutputs)
          refuse(
            s"The outputType '$ddl' is a struct, but a reply of the protocol ${protocol.name} has no named outputs. " +
              "Take all of a row's values as an array, or one with outputIndex."
          )
        if (members.isEmpty) unfit("names no output")
        members.toVector.map(m => Fields.declared(field(m.name, m.dataType), m))
      case single => Vector(field("", single))
    }
    protocol.checkOutputs(fields, settings)
    Output(dataType, fields, if (SparkTypes.holds(dataType)(_ == TimestampType)) sessionZone else ZoneOffset.UTC)
  }
}
