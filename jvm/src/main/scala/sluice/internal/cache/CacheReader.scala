package sluice.internal.cache

import java.util.Arrays

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow

/** Finds the answers to keys that come in the order of their positions, in one pass over the segments that may hold
  * them. So its memory goes by how many segments overlap, and not by the cache's size.
  */
private[sluice] final class CacheReader(store: SegmentStore) extends AutoCloseable {
  store.checkIsShared()

  private var bucket = -1
  private var ahead = List.empty[Segment]
  private val cursors = mutable.ArrayBuffer.empty[SegmentCursor]
  private val damaged = mutable.Set.empty[Segment]

  // Rows with another key at this position, which a cursor had to pass.
  private var passed = List.empty[InternalRow]
  private var current = -1L

  /** The key and its value, valid until the next call, or null. */
  def find(key: Array[Byte]): InternalRow = {
    val position = Position.of(key)
    if (position != current) passed = Nil
    current = position
    if (Position.bucket(position) != bucket) list()
    while (ahead.nonEmpty && ahead.head.first <= position) {
      if (ahead.head.covers(position)) cursors += new SegmentCursor(store, ahead.head)
      ahead = ahead.tail
    }
    var found = if (passed.isEmpty) null else passed.find(row => Arrays.equals(row.getBinary(0), key)).orNull
    var i = 0
    while (found == null && i < cursors.length) {
      val cursor = cursors(i)
      if (cursor.segment.covers(position)) found = seek(cursor, key) else cursor.close()
      if (cursor.isDamaged) damaged += cursor.segment
      if (cursor.hasEnded) cursors.remove(i) else i += 1
      if (cursor.wasCompacted) {
        list()
        return find(key)
      }
    }
    found
  }

  def close(): Unit = {
    cursors.foreach(_.close())
    cursors.clear()
  }

  private def seek(cursor: SegmentCursor, key: Array[Byte]): InternalRow = {
    while (cursor.position < current) cursor.advance()
    while (cursor.position == current && !Arrays.equals(cursor.key, key)) {
      passed ::= cursor.row.copy()
      cursor.advance()
    }
    if (cursor.position == current) cursor.row else null
  }

  private def list(): Unit = {
    close()
    bucket = Position.bucket(current)
    ahead = store.segmentsIn(bucket).filterNot(damaged).toList
  }
}
