package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.types.{StructField, StructType}

import sluice.internal.frame.{FrameSpec, RowNames}

/** Which of the input's columns are sent, which one says whether a row is, and which wait for the score. */
private[sluice] final case class RowLayout(
    input: Seq[Attribute],
    features: Seq[Attribute],
    condition: Option[Attribute],
    kept: Seq[Attribute]
) {
  def featureOrdinals: Array[Int] = ordinals(features)

  def keptOrdinals: Array[Int] = ordinals(kept)

  /** Negative where every row is sent. */
  def conditionOrdinal: Int = ordinals(condition.toSeq).headOption.getOrElse(-1)

  def keptSchema: StructType = RowLayout.schemaOf(kept)

  /** The name and value of a kept row's id, if it has one that an error may show. */
  def idOf(row: UnsafeRow, spec: FrameSpec): Option[(String, Any)] =
    RowNames.idColumn(keptSchema, spec).map(i => kept(i).name -> row.get(i, kept(i).dataType))

  private def ordinals(columns: Seq[Attribute]): Array[Int] = {
    val all = input.map(_.exprId).zipWithIndex.toMap
    columns.map(column => all(column.exprId)).toArray
  }
}

private[sluice] object RowLayout {
  def schemaOf(columns: Seq[Attribute]): StructType = StructType(
    columns.map(one => StructField(one.name, one.dataType))
  )
}
