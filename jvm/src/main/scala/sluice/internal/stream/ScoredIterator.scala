package sluice.internal.stream

import sluice.internal.columns.ScoredBatch

/** The blocking iterator that every route returns. */
private[sluice] abstract class ScoredIterator[Kept, Out](pump: Pump[Kept])
    extends scala.collection.AbstractIterator[Out]
    with AutoCloseable {
  private var batch: ScoredBatch[Kept] = _
  private var rows, row = 0

  protected def emit(batch: ScoredBatch[Kept], row: Int): Out

  /** At least one. A feed may keep more rows than it has sent. */
  protected def rowsOf(batch: ScoredBatch[Kept]): Int = batch.rows

  final def hasNext: Boolean = row < rows || advance()

  final def next(): Out = {
    if (!hasNext) throw new NoSuchElementException("All rows have been scored.")
    row += 1
    emit(batch, row - 1)
  }

  final def close(): Unit = pump.close()

  private def advance(): Boolean = {
    batch = pump.next()
    row = 0
    rows = if (batch == null) 0 else rowsOf(batch)
    batch != null
  }
}
