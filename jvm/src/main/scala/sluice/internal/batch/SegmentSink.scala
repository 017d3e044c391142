package sluice.internal.batch

import org.apache.spark.sql.catalyst.InternalRow

import sluice.internal.cache.{Position, Segment, SegmentBuffer, SegmentStore}

/** Writes values as segments, whenever it has enough for one. */
private[batch] final class SegmentSink(store: SegmentStore) {
  private val asStored = store.parquet.rowMaker(0)
  private var buffer = new SegmentBuffer
  private var written = Vector.empty[Segment]

  /** @param holder
    *   has the value in its first column
    */
  def add(key: Array[Byte], time: Long, holder: InternalRow, confidence: Any = null): Unit = {
    buffer.add(Position.of(key), asStored(key, time, holder, confidence))
    if (buffer.isFull) flush()
  }

  def finish(): Vector[Segment] = {
    flush()
    written
  }

  private def flush(): Unit = {
    written ++= store.write(buffer)
    buffer = new SegmentBuffer
  }
}
