package sluice.internal

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.mutable

import sluice.SluiceException

/** Where a route's rows come from. `Kept` is what the route holds of a batch until its scores arrive. */
private[sluice] abstract class Feed[Kept] {
  def hasNext: Boolean

  /** Writes at least one row, and more while there are any and `batch.endRow` says so. */
  def fill(batch: BatchWriter): Kept

  /** Names a row for an error, as in "the row with id '7'", without its feature values. */
  def describe(kept: Kept, row: Int): String
}

/** Moves rows from a feed through one native stream, all on the thread that calls `next`. */
private[sluice] final class Pump[Kept](plan: StreamPlan, feed: Feed[Kept], metrics: Metrics) extends AutoCloseable {
  import Pump._

  private val task = Host.current.currentTask
  private val tally = new Tally(metrics)
  private val handle = { Engine.start(); new StreamHandle(plan, tally) }
  private val watch = new Engine.Watch(this, handle)
  task.onCompletion(watch)

  private val writer = new BatchWriter(handle.id, plan.inputs)
  private val waiting = mutable.LongMap.empty[Kept]
  private val step = new wire.Step
  private val counters = new wire.Counters
  private var message = ByteBuffer.allocate(0)
  private var submitted = 0L
  private var reportedAt = System.nanoTime()
  private var inputEnded = false
  private var completed = false
  private var failure: Throwable = _

  /** The next settled batch, or null after the last. A stream that has failed throws on every call. */
  def next(): Scored[Kept] =
    if (completed) null
    else if (failure != null) throw failure
    else if (!handle.enter()) throw closedEarly
    else
      try {
        val scored = pump()
        completed = scored == null
        if (completed) close()
        scored
      } catch {
        case e: Throwable =>
          failure = e
          waiting.clear()
          close()
          throw e
      } finally handle.leave()

  /** The protocol and what is known of the model. Call it after a batch has come, and before the stream ends. */
  def describeModel(): String =
    if (!handle.enter()) throw closedEarly
    else
      try new String(Native.describe(handle.id), UTF_8)
      finally handle.leave()

  def close(): Unit = watch.close()

  private def pump(): Scored[Kept] = {
    var scored: Scored[Kept] = null
    // An empty partition needs nothing from the server, not even its metadata.
    if (submitted == 0 && !inputEnded) timeInput(System.nanoTime())
    while (scored == null && !(inputEnded && waiting.isEmpty)) {
      if (task.isKilled || Thread.currentThread.isInterrupted) throw new InterruptedException("Scoring was cancelled.")
      read(Native.next(handle.id, !inputEnded, WaitSliceMillis, message.array))
      if (step.failure != null) throw exception(step.failure)
      val result = step.result
      if (result != null) {
        scored = new Scored(waiting.remove(result.batch).get, result, message)
        tally.add(Metric.Rows, scored.rows.toLong)
        tally.add(Metric.FailedRows, scored.failedRows.toLong)
        tally.observe(Tuned.Concurrency, counters.concurrency, scored.rows)
      }
      if (step.demandRows > 0) submit()
    }
    scored
  }

  private def submit(): Unit = {
    val start = System.nanoTime()
    writer.begin(step.demandRows.toInt, step.demandBytes)
    waiting.update(submitted, feed.fill(writer))
    submitted += 1
    tally.observe(Tuned.BatchSize, step.demandRows, writer.rows)
    val filled = System.nanoTime()
    tally.add(Metric.ReadTime, filled - start)
    writer.submit()
    if (filled - reportedAt > ReportNanos) {
      reportedAt = filled
      tally.report()
    }
    timeInput(System.nanoTime())
  }

  /** Looks for more input, which is where a lazy source does its work. */
  private def timeInput(start: Long): Unit = {
    inputEnded = !feed.hasNext
    tally.add(Metric.ReadTime, System.nanoTime() - start)
  }

  // On the heap, because rows are emitted outside `next`, where another thread may free the stream.
  private def read(bytes: Array[Byte]): Unit = {
    if (bytes ne message.array) message = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
    tally.set(wire.Step.getRootAsStep(message, step).counters(counters))
  }

  private def exception(failure: wire.Failure): SluiceException = {
    val row = waiting.get(failure.batch).map(feed.describe(_, failure.row))
    val subject = row.fold("Scoring failed") { named =>
      if (failure.blamesRow) s"Could not score $named" else s"Could not score the batch that starts with $named"
    }
    Engine.drainLog()
    new SluiceException(failure.kind, Scored.status(failure), s"$subject: ${Utf8(failure.messageAsByteBuffer)}")
  }
}

private object Pump {

  /** A kill wakes no native wait, so it is looked for this often. */
  private val WaitSliceMillis = 100
  private val ReportNanos = 200L * 1000 * 1000

  private def closedEarly = new SluiceException("closed", None, "The iterator was closed before its last row.")
}

/** The blocking iterator that every route returns. */
private[sluice] abstract class ScoredIterator[Kept, Out](pump: Pump[Kept])
    extends scala.collection.AbstractIterator[Out]
    with AutoCloseable {
  private var batch: Scored[Kept] = _
  private var rows, row = 0

  protected def emit(batch: Scored[Kept], row: Int): Out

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
    rows = if (batch == null) 0 else batch.rows
    batch != null
  }
}
