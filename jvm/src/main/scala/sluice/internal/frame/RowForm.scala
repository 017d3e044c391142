package sluice.internal.frame

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.types.StructType

import sluice.internal.stream.Feed

/** How a route reads and writes [[ScoringInput.featureRows]], so that `check`, `preview` and `estimate` send what its
  * job would. An `R` is one row, which may be kept and serialized.
  */
private[sluice] trait RowForm[R] extends Serializable {
  def first(featureRows: DataFrame, count: Int): Seq[R]

  def all(featureRows: DataFrame): RDD[R]

  def hasNull(row: R): Boolean

  /** For measuring a row, and not for sending it. */
  def values(row: R): Row

  def feed(rows: Iterator[R]): Feed[_]
}

/** That of `mapPartitions`. */
private[frame] final class PublicRowForm(spec: FrameSpec) extends RowForm[Row] {
  def first(featureRows: DataFrame, count: Int): Seq[Row] = featureRows.take(count).toVector
  def all(featureRows: DataFrame): RDD[Row] = featureRows.rdd
  def hasNull(row: Row): Boolean = row.anyNull
  def values(row: Row): Row = row
  def feed(rows: Iterator[Row]): Feed[_] = new RowFeed(rows, new StructType, spec)
}
