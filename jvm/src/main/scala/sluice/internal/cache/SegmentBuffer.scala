package sluice.internal.cache

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Rows in any order, until they are written as segments. */
private[internal] final class SegmentBuffer {
  import SegmentBuffer._

  private val entries = mutable.ArrayBuffer.empty[Entry]
  private var weight = 0L

  def isEmpty: Boolean = entries.isEmpty
  def isFull: Boolean = weight >= Segment.MostWeight

  def add(position: Long, row: UnsafeRow): Unit = {
    entries += new Entry(position, row.copy())
    weight += entries.last.weight
  }

  /** The rows of each segment. A heavy row has its own, so that only a reader who wants it has to hold it. */
  def segments: Vector[Vector[Entry]] = {
    val (heavy, light) = entries.toVector.sortWith(_.position < _.position).partition(_.weight > MostShared)
    val spansBuckets = light.iterator.map(_.weight).sum <= MostInAnyBucket
    heavy.map(Vector(_)) ++ light.groupBy(one => if (spansBuckets) 0 else Position.bucket(one.position)).values
  }
}

private[internal] object SegmentBuffer {
  private val ObjectBytes = 80L
  private val MostShared = Segment.MostWeight / 4
  private val MostInAnyBucket = Segment.MostWeight / 8

  final class Entry(val position: Long, val row: UnsafeRow) {
    def weight: Long = row.getSizeInBytes + ObjectBytes
  }
}
