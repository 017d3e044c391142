package sluice.internal.frame

import org.apache.spark.sql.Column
import org.apache.spark.sql.functions.{struct, transform, transform_keys, transform_values, when}
import org.apache.spark.sql.types._

/** Finds and changes the values within a type, at any depth. */
private[sluice] object SparkTypes {

  /** Matches the vectors of both `ml` and `mllib`, whose type classes are private to Spark. */
  object MlVector {
    def unapply(dataType: DataType): Boolean = dataType.typeName == "vector"
  }

  /** Spark 3.5 has no such class. */
  object Variant {
    def unapply(dataType: DataType): Boolean = dataType.typeName == "variant"
  }

  def partsOf(dataType: DataType): Seq[DataType] = dataType match {
    case ArrayType(element, _) => Seq(element)
    case MapType(key, value, _) => Seq(key, value)
    case StructType(members) => members.toSeq.map(_.dataType)
    case _ => Nil
  }

  def holds(dataType: DataType)(wanted: DataType => Boolean): Boolean =
    wanted(dataType) || partsOf(dataType).exists(holds(_)(wanted))

  /** With strings in place of the `replaced` types, and room for a null everywhere. */
  def withStrings(dataType: DataType)(replaced: DataType => Boolean): DataType = dataType match {
    case ArrayType(element, _) => ArrayType(withStrings(element)(replaced))
    case MapType(key, value, _) => MapType(withStrings(key)(replaced), withStrings(value)(replaced))
    case StructType(members) =>
      StructType(members.map(m => m.copy(dataType = withStrings(m.dataType)(replaced), nullable = true)))
    case _ => if (replaced(dataType)) StringType else dataType
  }

  /** Changes each value that stands where `dataType` has a type that `change` takes. */
  def convert(column: Column, dataType: DataType)(change: PartialFunction[DataType, Column => Column]): Column = {
    def inner(value: Column, its: DataType) = convert(value, its)(change)
    dataType match {
      case _ if !holds(dataType)(change.isDefinedAt) => column
      case ArrayType(element, _) => transform(column, (item: Column) => inner(item, element))
      case MapType(key, value, _) =>
        transform_values(transform_keys(column, (k, _) => inner(k, key)), (_, v) => inner(v, value))
      case StructType(members) =>
        when(
          column.isNotNull,
          struct(members.toSeq.map(m => inner(column.getField(m.name), m.dataType).as(m.name)): _*)
        )
      case _ => change(dataType)(column)
    }
  }
}
