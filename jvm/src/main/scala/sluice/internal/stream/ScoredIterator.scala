package sluice.internal.stream

import sluice.internal.columns.ScoredBatch

/** The blocking iterator that every route returns. */
private[sluice] abstract class ScoredIterator[Kept, Out](pump: Pump[Kept])
    extends scala.collection.AbstractIterator[Out]
    with AutoCloseable {
  private var batch: ScoredBatch[Kept] = _
  private var end, row = 0

  /** `row` is a place in `batch.kept`. */
  protected def emit(batch: ScoredBatch[Kept], row: Int): Out

  /** These two give the places to emit, at least one. A feed may keep more rows than it has sent. */
  protected def startOf(batch: ScoredBatch[Kept]): Int = batch.first
  protected def endOf(batch: ScoredBatch[Kept]): Int = batch.first + batch.rows

  final def hasNext: Boolean = row < end || advance()

  final def next(): Out = {
    if (!hasNext) throw new NoSuchElementException("All rows have been scored.")
    row += 1
    emit(batch, row - 1)
  }

  final def close(): Unit = pump.close()

  private def advance(): Boolean = {
    batch = pump.next()
    row = if (batch == null) 0 else startOf(batch)
    end = if (batch == null) 0 else endOf(batch)
    batch != null
  }
}
