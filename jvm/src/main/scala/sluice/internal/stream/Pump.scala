package sluice.internal.stream

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.mutable

import sluice.SluiceException
import sluice.internal.{wire, Native}
import sluice.internal.columns.{BatchWriter, Details, ScoredBatch}
import sluice.internal.engine.Engine
import sluice.internal.host.{Answers, Host, Metric, Metrics, TunedSetting}
import sluice.internal.options.FailureOptions
import sluice.internal.text.Utf8

/** Moves rows from a feed through one native stream, all on the thread that calls `next`. */
private[sluice] final class Pump[Kept](plan: StreamPlan, feed: Feed[Kept], metrics: Metrics) extends AutoCloseable {
  import Pump._

  SluiceException.travelsAsText.set(plan.settings.jarWasAdded)

  private val isRepeatable = plan.settings(FailureOptions.repeatable)
  private val task = Host.current.currentTask
  task.lastingFailure.foreach(throw _)

  private val counters = new StreamCounters(metrics)
  private val handle = { Engine.start(); new StreamHandle(plan, counters) }
  private val watch = new Engine.Watch(this, handle)
  task.onCompletion(watch)
  // Not sooner, since a stream that cannot open has cost nothing, and another executor may have what this one lacks.
  task.keepLastingFailure(keepsAny = !isRepeatable)

  private val news = task.answerNews(plan.settings.scorerId + plan.settings.deployment)
  private var heard = Answers.Empty
  private val writer = new BatchWriter(handle.id, plan.inputs)
  private val resultFields = if (plan.details) plan.outputs :+ Details.field else plan.outputs
  private val waiting = mutable.LongMap.empty[Kept]
  private val step = new wire.Step
  private val nativeCounters = new wire.Counters
  private var message = ByteBuffer.allocate(0)
  private var submitted = 0L
  private var reportedAt = System.nanoTime()
  private var inputEnded = false
  private var completed = false
  private var failure: Throwable = _
  private var cause = Option.empty[String]
  private var lastSample = Option.empty[Sample]

  /** What the plan's `sampling` asks for, also after a failure. */
  def sample: Option[Sample] = lastSample

  /** See `wire.Step`. */
  def lineForm: Long = if (submitted == 0) 0 else step.lineForm

  /** The next settled batch, or null after the last. A stream that has failed throws on every call. */
  def next(): ScoredBatch[Kept] = advance(WaitSliceMillis)

  /** The same without waiting, so null if none is ready. `Native.awaitAny` waits for several. */
  def poll(): ScoredBatch[Kept] = advance(0)

  def stream: Long = handle.id

  /** What the engine has failed the stream for. Empty if it was the feed that threw. */
  def causeOfFailure: Option[String] = cause

  private def advance(waitMillis: Int): ScoredBatch[Kept] =
    if (completed) null
    else if (failure != null) throw failure
    else if (!handle.enter()) throw closedEarly
    else
      try {
        val scored = pump(waitMillis)
        completed = scored == null && isDrained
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

  private def isDrained = inputEnded && waiting.isEmpty

  private def pump(waitMillis: Int): ScoredBatch[Kept] = {
    var goesOn = true
    var scored: ScoredBatch[Kept] = null
    // An empty partition needs nothing from the server, not even its metadata.
    if (submitted == 0 && !inputEnded) timeInput(System.nanoTime())
    while (scored == null && goesOn && !isDrained) {
      if (task.isKilled || Thread.currentThread.isInterrupted) throw new InterruptedException("Scoring was cancelled.")
      read(Native.next(handle.id, !inputEnded && !feed.isWaiting, waitMillis, message.array))
      if (plan.sampling != wire.Sampling.None) lastSample = Option(step.sample).map(Sample(_)).orElse(lastSample)
      if (step.failure != null) throw exception(step.failure)
      val result = step.result
      if (result != null) {
        scored = new ScoredBatch(waiting(result.batch), resultFields, result, message)
        if (scored.isLast) waiting -= result.batch
        counters.add(Metric.Rows, scored.rows.toLong)
        if (scored.rows > scored.failedRows)
          news.foreach(_.note(Answers(1, nativeCounters.largestAnswer, nativeCounters.slowestAnswerNanos)))
        counters.add(Metric.FailedRows, scored.failedRows.toLong)
        counters.observe(TunedSetting.Concurrency, nativeCounters.concurrency, scored.rows)
      }
      goesOn = waitMillis > 0 || step.demandRows > 0
      if (step.demandRows > 0) submit() else reportIfDue(System.nanoTime())
    }
    scored
  }

  private def submit(): Unit = {
    val start = System.nanoTime()
    writer.begin(step.demandRows.toInt, step.demandBytes)
    waiting.update(submitted, feed.fill(writer))
    if (!isRepeatable && writer.rows > 0 && !task.isFirstAttempt) throw notAgain
    submitted += 1
    counters.observe(TunedSetting.BatchSize, step.requestRows, writer.rows)
    val filled = System.nanoTime()
    counters.add(Metric.ReadTime, filled - start)
    writer.submit()
    reportIfDue(filled)
    timeInput(System.nanoTime())
  }

  private def reportIfDue(now: Long): Unit = if (now - reportedAt > ReportNanos) {
    reportedAt = now
    counters.report(handle.id)
    // A slow service's first answer may come after the other executors would have given up on connecting to it.
    if (nativeCounters.isAnyHeld) news.foreach(_.note(Answers.Held))
    for (all <- news.map(_.all) if all != heard) {
      heard = all
      Native.noteJobAdvance(handle.id, all.mostRows, all.slowestNanos)
    }
  }

  /** Looks for more input, which is where a lazy source does its work. */
  private def timeInput(start: Long): Unit = {
    inputEnded = !feed.hasNext
    counters.add(Metric.ReadTime, System.nanoTime() - start)
  }

  // On the heap, because rows are emitted outside `next`, where another thread may free the stream.
  private def read(bytes: Array[Byte]): Unit = {
    if (bytes ne message.array) message = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
    message.position(Integer.BYTES) // behind the size
    counters.set(wire.Step.getRootAsStep(message, step).counters(nativeCounters))
  }

  private def exception(failure: wire.Failure): SluiceException = {
    val row = waiting.get(failure.batch).map(feed.describe(_, failure.row))
    val subject = row.fold("Scoring failed") { named =>
      if (failure.blamesRow) s"Could not score $named" else s"Could not score the batch that starts with $named"
    }
    val said = Utf8(failure.messageAsByteBuffer)
    cause = Some(said)
    val text =
      if (!failure.blamesRow || plan.keepFailedRows) said
      else s"${said.trim.stripSuffix(".")}. To give such a row an error and go on, ${feed.howToKeep}."
    new SluiceException(
      failure.kind,
      ScoredBatch.status(failure),
      s"$subject: $text",
      null,
      failure.blamesRow,
      failure.mayPass
    )
  }
}

private object Pump {

  /** A kill wakes no native wait, so it is looked for this often. */
  private val WaitSliceMillis = 100
  private val ReportNanos = 200L * 1000 * 1000

  private def notAgain = new SluiceException(
    "unknown",
    None,
    "Spark has started this task again, and its requests are not repeatable, so it sends none. An earlier attempt may " +
      "have sent any of its rows, and the driver's log says why that ended. Ask the service which rows it has, and " +
      "score the others."
  )

  private def closedEarly = new SluiceException("closed", None, "The iterator was closed before its last row.")
}
