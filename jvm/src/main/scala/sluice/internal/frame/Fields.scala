package sluice.internal.frame

import org.apache.spark.sql.types._

import sluice.internal.columns.Field
import sluice.internal.wire.Type

/** Spark's types as the engine's. */
private[frame] object Fields {
  val MostLevels = 30

  /** How many arrays, maps and structs lie within each other. */
  def levels(dataType: DataType): Int = SparkTypes.partsOf(dataType).map(levels(_) + 1).foldLeft(0)(math.max)

  /** A feature sends its dates and timestamps as text, while a score's are read by the engine.
    *
    * @param refuse
    *   is given a type within `dataType` that cannot travel
    */
  def of(name: String, dataType: DataType, isScore: Boolean)(refuse: DataType => Nothing): Field = {
    def part(key: String, inner: DataType) = of(key, inner, isScore)(refuse)
    dataType match {
      case SparkTypes.MlVector() => Field.listOf(name, Type.Float64)
      case ArrayType(element, _) => Field(name, Type.List, Vector(part("", element)))
      case StructType(members) =>
        Field(name, Type.Struct, members.toVector.map(m => declared(part(m.name, m.dataType), m, isScore)))
      case MapType(key, value, _) =>
        val keys = part("key", key)
        if (keys.list || keys.hasMembers) refuse(dataType)
        Field(name, Type.Map, Vector(Field("", Type.Struct, Vector(keys, part("value", value)))))
      case decimal: DecimalType => Field(name, Type.Decimal, precision = decimal.precision, scale = decimal.scale)
      case DateType | TimestampType | TimestampNTZType | NullType if !isScore => Field(name, Type.Text)
      case _ => Field(name, kinds.applyOrElse(dataType, refuse))
    }
  }

  /** With what a score's member says beside its type, which a language model's schema passes on. */
  def declared(field: Field, member: StructField, isScore: Boolean = true): Field =
    if (isScore) field.copy(required = !member.nullable, description = member.getComment().getOrElse("")) else field

  /** Of a number, a boolean, a text, or a map of those. */
  def typeOf(field: Field): DataType = if (field.kind == Type.Map) {
    val entry = field.children.head.children
    MapType(typeOf(entry.head), typeOf(entry.last))
  } else
    Seq(BooleanType, ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, StringType)
      .find(kinds(_) == field.kind)
      .get

  private val kinds: PartialFunction[DataType, Int] = {
    case BooleanType => Type.Bool
    case ByteType => Type.Int8
    case ShortType => Type.Int16
    case IntegerType => Type.Int32
    case LongType => Type.Int64
    case FloatType => Type.Float32
    case DoubleType => Type.Float64
    case _: StringType => Type.Text
    case BinaryType => Type.Binary
    case SparkTypes.Variant() => Type.Json
    case DateType => Type.Date
    case TimestampType => Type.Timestamp
    case TimestampNTZType => Type.WallClock
  }
}
