package sluice.internal.frame

import java.time.ZoneId

import org.apache.spark.sql.types._

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.refuse

/** One feature column.
  *
  * @param column
  *   its name as `select` takes it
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
  def holdsTimestamps: Boolean = dataType match {
    case TimestampType | ArrayType(TimestampType, _) => true
    case _ => false
  }

  def timestampText(epochMicros: Long): Array[Byte] = zone match {
    case None => ValueText.instant(epochMicros)
    case Some(own) =>
      val wallClock = ValueText.wallClock(ValueText.inZone(epochMicros, own))
      if (field.twoClocks) (ValueText.instant(epochMicros) :+ ' '.toByte) ++ wallClock else wallClock
  }
}

private[sluice] object Feature {

  /** Matches the vectors of both `ml` and `mllib`, whose type classes are private to Spark. */
  object VectorType {
    def unapply(dataType: DataType): Boolean = dataType.typeName == "vector"
  }

  /** The wire type of the scalars that travel in both directions. */
  def plainType(dataType: DataType): Option[Int] = Some(dataType).collect {
    case BooleanType => wire.Type.Bool
    case ByteType => wire.Type.Int8
    case ShortType => wire.Type.Int16
    case IntegerType => wire.Type.Int32
    case LongType => wire.Type.Int64
    case FloatType => wire.Type.Float32
    case DoubleType => wire.Type.Float64
    case _: StringType => wire.Type.Text
  }

  def of(column: String, dataType: DataType, sentAs: String): Feature = {
    val field = dataType match {
      case VectorType() => Some(Field(sentAs, wire.Type.Float64, list = true))
      case ArrayType(element, _) => scalarType(element).map(Field(sentAs, _, list = true))
      case _ => scalarType(dataType).map(Field(sentAs, _))
    }
    Feature(
      column,
      dataType,
      field.getOrElse(
        refuse(s"The feature '$column' is ${dataType.simpleString}, which cannot be sent. ${cure(dataType)}")
      )
    )
  }

  private def scalarType(dataType: DataType): Option[Int] = dataType match {
    case _: DecimalType => Some(wire.Type.Decimal)
    case DateType | TimestampType | TimestampNTZType => Some(wire.Type.Text)
    case _ => plainType(dataType)
  }

  private def cure(dataType: DataType): String = dataType match {
    case _: StructType => "List its fields as features, each as COLUMN.FIELD."
    case _: MapType => "Select its entries as columns, or make it text with to_json."
    case ArrayType(_: ArrayType, _) => "Make it one list with flatten."
    case BinaryType => "Make it text with base64."
    case _ => "Cast it to a number, a string, or an array of either."
  }
}
