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
  private val arrays = columns.flatMap(_.arrays)
  private val others = columns.filter(_.fixedBytes == 0).flatMap(_.arrays)
  private val numberBytes = columns.map(_.fixedBytes.toLong).sum
  private val builder = new FlatBufferBuilder(256)
  private var rowLimit, rowCount = 0
  private var byteLimit, keptBytes, cachedRows = 0L
  clear()

  /** The same writer for every batch. */
  def column(index: Int): ColumnWriter = columns(index)

  /** A size for what is kept of this batch. More rows may come. */
  def expectedRows: Int = math.min(rowLimit, 4096)

  def rows: Int = rowCount

  def rowsLeft: Int = rowLimit - rowCount

  def bytesLeft: Long = {
    var bytes = byteLimit - keptBytes - numberBytes * rowCount
    var i = 0
    while (i < others.length) {
      bytes -= others(i).values.size + 4L * others(i).offsetCount
      i += 1
    }
    bytes
  }

  /** Ends a row for which the JVM keeps `kept` bytes, and tells whether the batch takes another. */
  def endRow(kept: Int): Boolean = endRows(1, kept.toLong)

  def endRows(rows: Int, kept: Long): Boolean = {
    rowCount += rows
    keptBytes += kept
    rowsLeft > 0 && bytesLeft > 0
  }

  /** Rows that needed no request count for `maxErrorRatio` too. */
  def addCachedRows(rows: Long): Unit = cachedRows += rows

  private[internal] def begin(rows: Int, bytes: Long): Unit = {
    if (rows != rowLimit && rowLimit > 0) lent.expect(rows.toDouble / rowLimit)
    rowLimit = rows
    byteLimit = bytes
  }

  private[internal] def submit(): Unit = {
    describe()
    Native.submit(stream, builder.dataBuffer.array, builder.dataBuffer.position())
    clear()
  }

  // Backwards, as FlatBuffers are written.
  private def describe(): Unit = {
    val lentValues = lent.size
    builder.clear()
    wire.Batch.startColumnsVector(builder, arrays.length)
    var i = arrays.length - 1
    while (i >= 0) {
      val array = arrays(i)
      array.finish()
      val values = if (array.values eq lent) lentValues else array.values.size
      wire.Column.createColumn(
        builder,
        array.length.toLong,
        append(array.validity),
        array.validity.size.toLong,
        appendOffsets(array),
        4L * array.offsetCount,
        append(array.values),
        values.toLong
      )
      i -= 1
    }
    val described = builder.endVector()
    wire.Batch.startBatch(builder)
    wire.Batch.addRows(builder, rowCount.toLong)
    wire.Batch.addColumns(builder, described)
    wire.Batch.addKeptBytes(builder, keptBytes)
    wire.Batch.addCachedRows(builder, cachedRows)
    builder.finish(wire.Batch.endBatch(builder))
  }

  /** Gives the buffer's place in the lent one. */
  private def append(buffer: GrowableBuffer): Long = if ((buffer eq lent) || buffer.size == 0) 0
  else {
    val start = alignedEnd()
    lent.put(buffer.array, 0, buffer.size)
    start
  }

  private def appendOffsets(array: ArrayBuffers): Long = if (array.offsetCount == 0) 0
  else {
    val start = alignedEnd()
    lent.put(array.offsets, array.offsetCount)
    start
  }

  private def alignedEnd(): Long = {
    lent.claim(-lent.size & 7L)
    lent.size.toLong
  }

  private def clear(): Unit = {
    var i = 0
    while (i < arrays.length) {
      arrays(i).clear()
      i += 1
    }
    rowCount = 0
    keptBytes = 0
    cachedRows = 0
  }
}
