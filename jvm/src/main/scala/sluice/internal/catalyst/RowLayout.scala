package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.expressions.Attribute

/** Which of the input's columns are sent, which one says whether a row is, and which wait for the score. */
private[catalyst] final case class RowLayout(
    input: Seq[Attribute],
    features: Seq[Attribute],
    condition: Option[Attribute],
    kept: Seq[Attribute]
) {
  def featureOrdinals: Array[Int] = ordinals(features)

  def ordinals(columns: Seq[Attribute]): Array[Int] = {
    val all = input.map(_.exprId).zipWithIndex.toMap
    columns.map(column => all(column.exprId)).toArray
  }
}
