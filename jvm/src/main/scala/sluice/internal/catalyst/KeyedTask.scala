package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, JoinedRow, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner
import org.apache.spark.sql.types.BinaryType

import sluice.SluiceException
import sluice.internal.cache.{CacheReader, CacheWriter, Compaction, Heartbeat, SegmentStore}
import sluice.internal.columns.{Details, ScoredBatch}
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Host, Log, Metric, Metrics}
import sluice.internal.stream.{Pump, ScoredIterator}

/** Gives each of the sorted rows its result, in any order, and stores the new answers.
  *
  * @param owns
  *   the positions whose segments this task compacts
  */
private[catalyst] final class KeyedTask(
    sorted: Iterator[InternalRow],
    layout: RowLayout,
    spec: FrameSpec,
    store: Option[SegmentStore],
    heartbeat: Option[Heartbeat],
    owns: Long => Boolean,
    metrics: Metrics
) extends Iterator[InternalRow] {
  SluiceException.travelsAsText.set(spec.settings.jarWasAdded)

  heartbeat.foreach(_.awaitOtherAttempts())

  private val reader = store.map(new CacheReader(_))
  private var writer = Option.empty[CacheWriter]
  reader.foreach(Host.current.currentTask.onCompletion)

  private val results = new ResultWriter(spec)
  private val rows = new KeyedRows(sorted, layout, spec, results, reader)
  private val feed = new KeyedFeed(rows, layout, spec)
  private val joiner = GenerateUnsafeRowJoiner.create(layout.keptSchema, results.schema)
  private var cachedRows, failedRows = 0L
  private var hasEnded = false

  // Not until a row needs the model, so a run with nothing new works while the server is down.
  private var scored: Iterator[InternalRow] = _

  def hasNext: Boolean = {
    if (scored == null && feed.hasNext && rows.isNeeded && rows.result == null) {
      writer = store.map(new CacheWriter(_, heartbeat))
      writer.foreach(Host.current.currentTask.onCompletion)
      scored = new Batches
    }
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
    if (rows.isFailure(unpaid)) failedRows += 1 else cachedRows += 1
    if (cachedRows + failedRows >= 1024) report()
    unpaid
  }

  private def report(): Unit = {
    metrics.add(Metric.Rows, cachedRows + failedRows)
    metrics.add(Metric.CachedRows, cachedRows)
    metrics.add(Metric.FailedRows, failedRows)
    cachedRows = 0
    failedRows = 0
  }

  private def end(): Unit = {
    hasEnded = true
    report()
    (reader ++ writer).foreach(_.close())
    try for (segments <- store; bucket <- writer.toSeq.flatMap(_.written)) Compaction.run(segments, bucket, owns)
    catch {
      case failure @ (_: SluiceException | _: java.io.IOException) => Log.warn(s"The cache was not compacted: $failure")
    }
  }

  private final class Batches
      extends ScoredIterator[KeyedBatch, InternalRow](
        new Pump(spec.plan.copy(ordered = false, startsSmall = false), feed, metrics)
      ) {
    private val kept = new UnsafeRow(layout.kept.size)
    private val known = new UnsafeRow(results.schema.length)
    private val toStored = UnsafeProjection.create(
      Seq(BoundReference(0, BinaryType, nullable = false), BoundReference(1, spec.output.written, nullable = true))
    )
    private var lastSent: UnsafeRow = _
    private var unsent = 0

    override protected def rowsOf(batch: ScoredBatch[KeyedBatch]): Int = batch.kept.rows.rows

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
        lastSent.getStruct(results.schema.length - 1, Details.field.children.size).setBoolean(Details.Cached, false)
      val key = batch.kept.keys(place)
      if (key != null) {
        rows.answered(key, lastSent)
        if (batch.error(place) == null) writer.foreach(_.add(key, toStored(new JoinedRow(InternalRow(key), lastSent))))
      }
      lastSent
    }
  }
}
