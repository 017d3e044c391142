package sluice.internal.stream

import sluice.internal.columns.BatchWriter

/** Where a route's rows come from. `Kept` is what the route holds of a batch until its scores arrive. */
private[sluice] abstract class Feed[Kept] {
  def hasNext: Boolean

  /** Whether its next row must wait until a batch that is under way has been emitted. */
  def isWaiting: Boolean = false

  /** Takes at least one row, and more while there are any and `batch.endRow` says so. It need not write them all. */
  def fill(batch: BatchWriter): Kept

  /** Names a row for an error, as in "the row with id '7'", without its feature values. */
  def describe(kept: Kept, row: Int): String

  /** What a user of this route does to get past bad rows. */
  def howToKeep: String = "set onError=keep"
}
