package sluice.internal.frame

import java.time.ZoneId

import org.apache.spark.sql.Column
import org.apache.spark.sql.functions.to_json
import org.apache.spark.sql.types._

import sluice.internal.columns.Field
import sluice.internal.options.refuse

/** One feature column.
  *
  * @param column
  *   what the user wrote: a name as `select` takes it, or an expression
  * @param field
  *   how it is sent
  * @param zone
  *   the session's time zone, for timestamps that are sent on its wall clock
  */
private[sluice] final case class Feature(
    column: String,
    dataType: DataType,
    field: Field,
    zone: Option[ZoneId] = None
) {
  def holdsTimestamps: Boolean = SparkTypes.holds(dataType)(_ == TimestampType)

  /** The column as a feed reads it: a variant is its JSON. */
  def read(value: Column): Column = SparkTypes.convert(value, dataType) { case SparkTypes.Variant() => to_json(_) }

  def timestampText(epochMicros: Long): Array[Byte] = zone match {
    case None => ValueText.instant(epochMicros)
    case Some(own) =>
      val wallClock = ValueText.wallClock(ValueText.inZone(epochMicros, own))
      if (field.twoClocks) (ValueText.instant(epochMicros) :+ ' '.toByte) ++ wallClock else wallClock
  }
}

private[sluice] object Feature {
  def of(column: String, dataType: DataType, sentAs: String): Feature = {
    if (Fields.levels(dataType) > Fields.MostLevels)
      refuse(
        s"The feature '$column' is nested more than ${Fields.MostLevels} levels deep. Send it as text, with to_json."
      )
    val field = Fields.of(sentAs, dataType, isScore = false) { part =>
      val cure =
        if (part.isInstanceOf[MapType]) "JSON's keys are texts, so send its map_entries"
        else "Cast it to a string or a number"
      refuse(
        s"The feature '$column' ${if (part == dataType) "is" else "holds"} ${part.simpleString}, which cannot be sent. $cure."
      )
    }
    Feature(column, dataType, field)
  }
}
