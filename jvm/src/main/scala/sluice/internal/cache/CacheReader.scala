package sluice.internal.cache

import java.util.Arrays

import scala.collection.mutable

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection

/** Finds the answers to keys that come in the order of their positions, in one pass over the segments that may hold
  * them. So its memory goes by how many segments overlap, and not by the cache's size.
  *
  * @param from
  *   with `until`, the first and the last time of an answer that counts
  */
private[internal] final class CacheReader(store: SegmentStore, from: Long = Long.MinValue, until: Long = Long.MaxValue)
    extends AutoCloseable {
  import CacheReader.Passed

  private val listed = mutable.Set.empty[Path]
  private var ahead = List.empty[Segment]
  private val cursors = new java.util.ArrayList[SegmentCursor]
  private var damaged = List.empty[Segment]
  private var current = -1L
  private var bucket = -1
  private var isStale = true

  // Rows with another key at this position, which a cursor had to pass.
  private var passed = List.empty[Passed]
  private lazy val toUnsafe = UnsafeProjection.create(store.parquet.schema)

  private var newest: InternalRow = _
  private var newestTime = 0L

  /** The stored row of the newest answer, valid until the next call, or null. */
  def find(key: Array[Byte]): InternalRow = {
    val position = Position.of(key)
    if (position != current) passed = Nil
    current = position
    do {
      if (isStale || Position.bucket(position) != bucket) list()
      while (ahead.nonEmpty && ahead.head.first <= position) {
        if (ahead.head.covers(position)) cursors.add(new SegmentCursor(store, ahead.head))
        ahead = ahead.tail
      }
      search(key)
    } while (isStale)
    newest
  }

  /** After `find`: all segments that have the key, or are damaged and may have it. */
  def holders(key: Array[Byte]): Seq[Segment] =
    (0 until cursors.size).map(cursors.get).filter(standsOn(_, key)).map(_.segment) ++
      passed.filter(one => Arrays.equals(one.key, key)).map(_.segment) ++ damaged.filter(_.covers(current))

  /** The next search also sees what has been stored meanwhile. */
  def refresh(): Unit = isStale = true

  def finish(): Unit = cursors.forEach(_.finish())

  def close(): Unit = cursors.forEach(_.close())

  private def search(key: Array[Byte]): Unit = {
    newest = null
    var i = 0
    while (i < cursors.size) {
      val cursor = cursors.get(i)
      if (cursor.segment.covers(current)) seek(cursor, key) else cursor.finish()
      if (!cursor.hasEnded) i += 1
      else {
        if (cursor.isDamaged) damaged ::= cursor.segment
        // Its rows are in the segments that have replaced it.
        isStale ||= cursor.isGone
        cursors.remove(i)
      }
    }
    if (passed.nonEmpty) for (one <- passed if Arrays.equals(one.key, key)) offer(one.row, one.time)
  }

  private def seek(cursor: SegmentCursor, key: Array[Byte]): Unit = {
    cursor.seek(current)
    while (cursor.position == current && !Arrays.equals(cursor.key, key)) {
      passed ::= new Passed(cursor.segment, cursor.key, toUnsafe(cursor.row).copy(), cursor.time)
      cursor.advance()
    }
    if (cursor.position == current) offer(cursor.row, cursor.time)
  }

  private def standsOn(cursor: SegmentCursor, key: Array[Byte]) =
    cursor.position == current && Arrays.equals(cursor.key, key)

  private def offer(row: InternalRow, time: Long): Unit =
    if (time >= from && time <= until && (newest == null || time > newestTime)) {
      newest = row
      newestTime = time
    }

  // In the direction in which compaction moves rows, so that none is missed on its way.
  private def list(): Unit = {
    bucket = Position.bucket(current)
    val found = ((if (isStale) Seq(Segment.AnyBucket) else Nil) :+ bucket).flatMap(store.segmentsIn)
    ahead = (ahead ++ found.filter(segment => listed.add(segment.path))).sortBy(one => (one.first, one.path.getName))
    isStale = false
  }
}

private object CacheReader {
  private final class Passed(val segment: Segment, val key: Array[Byte], val row: InternalRow, val time: Long)
}
