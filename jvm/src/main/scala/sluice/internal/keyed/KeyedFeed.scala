package sluice.internal.keyed

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

import sluice.internal.batch.Lines
import sluice.internal.columns.BatchWriter
import sluice.internal.frame.{FrameSpec, RowNames}
import sluice.internal.rows.{FeatureWriter, KeptRows, RowLayout}
import sluice.internal.stream.Feed

/** A batch's rows, the results of those that are marked `Known`, and the keys of those that were sent. */
private[keyed] final class KeyedBatch {
  val rows, results = new KeptRows(0)
  val keys: mutable.ArrayBuffer[Array[Byte]] = mutable.ArrayBuffer.empty
}

/** Sends the rows that have no result. Batches come back in any order, so a repeat joins the batch of its first row.
  * Once that is full, the others wait for its result.
  */
private[keyed] final class KeyedFeed(rows: KeyedRows, layout: RowLayout, spec: FrameSpec) extends Feed[KeyedBatch] {
  private val KeyBytes = 56
  // A batch with no request to fill gains nothing by growing.
  private val BytesWithoutRequest = 128 * 1024

  private val writers = FeatureWriter.all(spec, layout.featureOrdinals.take(spec.features.size))
  private val keptPart = UnsafeProjection.create(layout.kept, layout.input)
  private val nulls = new NullRowWeights(layout, spec)
  private var cachedRows = 0L

  def hasNext: Boolean = rows.row != null

  override def isWaiting: Boolean = rows.isRepeat && rows.result == null

  /** What is kept of the row at hand. */
  def kept: UnsafeRow = keptPart(rows.row)

  def advance(): Unit = {
    if (rows.key != null && (rows.isRepeat || rows.result != null)) cachedRows += 1
    rows.advance()
  }

  def fill(batch: BatchWriter): KeyedBatch = {
    val held = new KeyedBatch
    def hold(mark: Int, moreBytes: Int = 0) = batch.endRows(0, held.rows.addUnsent(kept, mark).toLong + moreBytes)
    def hasRoom = batch.bytesLeft > 0 && (batch.rows > 0 || held.rows.size + held.results.size < BytesWithoutRequest)
    do {
      if (!rows.isNeeded) hold(KeptRows.Unsent)
      else if (rows.result != null) hold(KeptRows.Known, held.results.add(rows.result))
      else if (rows.isRepeat) hold(KeptRows.Repeat)
      else {
        FeatureWriter.writeRow(writers, rows.row, batch)
        if (rows.hasReplies) Lines.putReply(rows.reply, spec, batch)
        held.keys += rows.key
        if (rows.key == null) cachedRows += nulls.rowsBeside(rows.row)
        batch.endRow(held.rows.add(kept) + KeyBytes)
      }
      advance()
    } while (hasNext && hasRoom && (batch.rowsLeft > 0 || isWaiting))
    batch.addCachedRows(cachedRows)
    cachedRows = 0
    held
  }

  def describe(held: KeyedBatch, placeInBatch: Int): String = {
    val row = held.rows.point(new UnsafeRow(layout.kept.size), held.rows.rowAt(placeInBatch))
    val origin = row.getLong(0)
    RowNames.describe(KeyedScoring.rowOf(origin), layout.idOf(row, spec), KeyedScoring.partitionOf(origin))
  }
}
