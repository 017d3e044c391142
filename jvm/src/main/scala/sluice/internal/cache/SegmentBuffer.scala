package sluice.internal.cache

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Rows of a key and a value, in any order, until they are written as a segment for each bucket. */
private[cache] final class SegmentBuffer {
  import SegmentBuffer.Entry

  private val entries = mutable.ArrayBuffer.empty[Entry]
  private var weight = 0L

  def isFull: Boolean = weight >= Segment.MostWeight

  def add(position: Long, row: UnsafeRow): Unit = {
    entries += new Entry(position, row.copy())
    weight += entries.last.weight
  }

  /** Gives the buckets. */
  def writeTo(store: SegmentStore): Iterable[Int] =
    entries.groupBy(entry => Position.bucket(entry.position)).map { case (bucket, own) =>
      val sorted = own.sortWith(_.position < _.position)
      store.write(
        sorted.iterator.map(_.row),
        sorted.head.position,
        sorted.last.position,
        sorted.iterator.map(_.weight).sum
      )
      bucket
    }
}

private object SegmentBuffer {
  private val ObjectBytes = 80L

  private final class Entry(val position: Long, val row: UnsafeRow) {
    def weight: Long = row.getSizeInBytes + ObjectBytes
  }
}
