package sluice.internal.cache

import java.util.{Arrays, PriorityQueue}

import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

/** The newest row of each key in some segments, in the order of their positions. Each row may be kept. */
private[internal] final class MergedRows(store: SegmentStore, segments: Seq[Segment])
    extends Iterator[UnsafeRow]
    with AutoCloseable {
  private val cursors = segments.map(new SegmentCursor(store, _))
  private val queue = new PriorityQueue[SegmentCursor]((a: SegmentCursor, b: SegmentCursor) => at(a).compare(at(b)))
  private val toUnsafe = UnsafeProjection.create(store.parquet.schema)
  private var ready = List.empty[UnsafeRow]
  cursors.foreach(queue.add)

  /** Those that could not be read so far. */
  def damaged: Seq[Segment] = cursors.filter(_.isDamaged).map(_.segment)

  /** Whether one was deleted before it was read. */
  def hasLostSegment: Boolean = cursors.exists(_.isGone)

  def hasNext: Boolean = {
    while (ready.isEmpty && !queue.isEmpty) ready = newest(takeAt(at(queue.peek)))
    ready.nonEmpty
  }

  def next(): UnsafeRow = {
    val row = if (hasNext) ready.head else Iterator.empty.next()
    ready = ready.tail
    row
  }

  def close(): Unit = cursors.foreach(_.close())

  // One that has not begun stands at its segment's start, and is opened only when its turn comes.
  private def at(cursor: SegmentCursor): Long = math.max(cursor.position, cursor.segment.first)

  private def takeAt(position: Long): List[UnsafeRow] = {
    var here = List.empty[UnsafeRow]
    while (!queue.isEmpty && at(queue.peek) == position) {
      val cursor = queue.poll()
      if (cursor.key != null) {
        here ::= toUnsafe(cursor.row).copy()
        here.head.setLong(ParquetFiles.Time, cursor.time)
      }
      cursor.advance()
      if (!cursor.hasEnded) queue.add(cursor)
    }
    here
  }

  private def newest(rows: List[UnsafeRow]): List[UnsafeRow] = if (rows.isEmpty || rows.tail.isEmpty) rows
  else {
    val first = rows.reverse.maxBy(_.getLong(ParquetFiles.Time))
    val key = first.getBinary(ParquetFiles.Key)
    first :: newest(rows.filterNot(row => Arrays.equals(row.getBinary(ParquetFiles.Key), key)))
  }
}
