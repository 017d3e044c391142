package sluice.internal.columns

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.{wire, Native}

/** Collects one batch after another.
  *
  * The first column's values go straight into the lent buffer, so a float matrix is copied once. All else is collected
  * on the heap and appended to them on submission.
  */
private[sluice] final class BatchWriter private[internal] (stream: Long, fields: Vector[Field]) {
  private val lent = new GrowableBuffer.Lent(stream)
  private val columns = fields.zipWithIndex.map { case (field, i) =>
    new ColumnWriter(field, if (i == 0) lent else new GrowableBuffer.OnHeap)
  }.toArray
  private val buffers = columns.flatMap(_.buffers)
  private val offsets = new Array[Int](buffers.length)
  private val builder = new FlatBufferBuilder(256)
  private var rowLimit, rowCount = 0
  private var byteLimit, keptBytes = 0L
  clear()

  /** The same writer for every batch. */
  def column(index: Int): ColumnWriter = columns(index)

  /** A size for what is kept of this batch. More rows may come. */
  def expectedRows: Int = math.min(rowLimit, 4096)

  def rows: Int = rowCount

  /** Ends a row for which the JVM keeps `kept` bytes, and tells whether the batch takes another. */
  def endRow(kept: Int): Boolean = {
    rowCount += 1
    keptBytes += kept
    var bytes = keptBytes
    var i = 0
    while (i < columns.length) {
      bytes += columns(i).bytes
      i += 1
    }
    rowCount < rowLimit && bytes < byteLimit
  }

  private[internal] def begin(rows: Int, bytes: Long): Unit = {
    rowLimit = rows
    byteLimit = bytes
  }

  private[internal] def submit(): Unit = {
    val valuesSize = lent.size
    var i = 1
    while (i < buffers.length) {
      if (buffers(i).size > 0) {
        lent.claim(-lent.size & 7L)
        offsets(i) = lent.size
        lent.put(buffers(i).array, 0, buffers(i).size)
      } else offsets(i) = 0
      i += 1
    }
    describe(valuesSize)
    Native.submit(stream, builder.dataBuffer.array, builder.dataBuffer.position())
    clear()
  }

  // A Column is nothing but Spans, so the vector is written span by span, backwards as FlatBuffers are.
  private def describe(valuesSize: Int): Unit = {
    builder.clear()
    wire.Batch.startColumnsVector(builder, columns.length)
    var i = buffers.length - 1
    while (i >= 0) {
      wire.Span.createSpan(builder, offsets(i).toLong, if (i == 0) valuesSize.toLong else buffers(i).size.toLong)
      i -= 1
    }
    builder.finish(wire.Batch.createBatch(builder, rowCount.toLong, builder.endVector(), keptBytes))
  }

  private def clear(): Unit = {
    columns.foreach(_.clear())
    rowCount = 0
    keptBytes = 0
  }
}
