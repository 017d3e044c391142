package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.expressions.Attribute

/** Which of the input's columns are sent, and which wait for the score. */
private[catalyst] final case class RowLayout(input: Seq[Attribute], features: Seq[Attribute], kept: Seq[Attribute]) {
  def featureOrdinals: Array[Int] = {
    val ordinals = input.map(_.exprId).zipWithIndex.toMap
    features.map(feature => ordinals(feature.exprId)).toArray
  }
}
