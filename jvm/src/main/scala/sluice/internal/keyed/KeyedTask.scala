package sluice.internal.keyed

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner

import sluice.internal.batch.{Lines, Replies}
import sluice.internal.cache.TaskCache
import sluice.internal.columns.{Details, ScoredBatch}
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Metric, Metrics}
import sluice.internal.rows.{KeptRows, ResultWriter, RowLayout}
import sluice.internal.stream.{Pump, ScoredIterator}

/** Gives each of the sorted rows its result, in any order, and stores the new ones.
  *
  * @param replies
  *   with `batchApi`, they stand in for the server, and their answers are stored already
  */
private[keyed] final class KeyedTask(
    sorted: Iterator[InternalRow],
    layout: RowLayout,
    spec: FrameSpec,
    keys: RowKeys,
    cache: Option[TaskCache],
    replies: Option[Replies],
    metrics: Metrics
) extends Iterator[InternalRow] {
  private val results = new ResultWriter(spec)
  private val rows = new KeyedRows(sorted, layout, spec, keys, results, cache, replies)
  private val detailsSize = spec.detailsField.children.size
  private val feed = new KeyedFeed(rows, layout, spec)
  private val joiner = GenerateUnsafeRowJoiner.create(layout.keptSchema, results.schema)
  private var unpaidRows, cachedRows, failedRows = 0L
  private var hasEnded = false

  // Not until a row needs the model, so a run with nothing new works while the server is down.
  private var scored: Iterator[InternalRow] = _

  def hasNext: Boolean = {
    if (scored == null && feed.hasNext && rows.isNeeded && rows.result == null) scored = new Batches
    val hasMore = if (scored == null) feed.hasNext else scored.hasNext
    if (!hasMore && !hasEnded) end()
    hasMore
  }

  def next(): InternalRow =
    if (!hasNext) Iterator.empty.next()
    else if (scored != null) scored.next()
    else {
      val known = joiner.join(feed.kept, if (rows.isNeeded) counted(rows.result) else results.nulls)
      feed.advance()
      known
    }

  private def counted(unpaid: UnsafeRow): UnsafeRow = {
    unpaidRows += 1
    if (rows.isFailure(unpaid)) failedRows += 1 else if (unpaid ne rows.missing) cachedRows += 1
    if (unpaidRows >= 1024) report()
    unpaid
  }

  private def report(): Unit = {
    metrics.add(Metric.Rows, unpaidRows)
    metrics.add(Metric.CachedRows, cachedRows)
    metrics.add(Metric.FailedRows, failedRows)
    unpaidRows = 0
    cachedRows = 0
    failedRows = 0
  }

  private def end(): Unit = {
    hasEnded = true
    report()
    cache.foreach(_.finish())
  }

  private def newPump() =
    if (replies.isEmpty) new Pump(spec.plan.copy(ordered = false, startsSmall = false), feed, metrics)
    else new Pump(Lines.readingPlan(spec), feed, new Replies.Counting(metrics, isCollecting = false))

  private final class Batches extends ScoredIterator[KeyedBatch, InternalRow](newPump()) {
    private val kept = new UnsafeRow(layout.kept.size)
    private val known = new UnsafeRow(results.schema.length)
    private var lastSent: UnsafeRow = _
    private var unsent = 0

    override protected def endOf(batch: ScoredBatch[KeyedBatch]): Int = batch.kept.rows.rows

    protected def emit(batch: ScoredBatch[KeyedBatch], row: Int): InternalRow = {
      if (row == 0) unsent = 0
      val result = batch.kept.rows.placeInBatch(row) match {
        case KeptRows.Unsent => results.nulls
        case KeptRows.Repeat => counted(rows.asRepeated(lastSent))
        case KeptRows.Known =>
          unsent += 1
          counted(batch.kept.results.point(known, unsent - 1))
        case place => received(batch, place)
      }
      joiner.join(batch.kept.rows.point(kept, row), result)
    }

    private def received(batch: ScoredBatch[KeyedBatch], place: Int): UnsafeRow = {
      lastSent = results.write(batch, place)
      if (spec.hasDetails)
        lastSent.getStruct(results.schema.length - 1, detailsSize).setBoolean(Details.Cached, false)
      val key = batch.kept.keys(place)
      if (key != null) {
        rows.answered(key, lastSent)
        for (in <- cache)
          if (batch.error(place) != null) in.addError(key, lastSent)
          else if (replies.isEmpty) in.addAnswer(key, lastSent, batch.confidence(place))
      }
      lastSent
    }
  }
}
