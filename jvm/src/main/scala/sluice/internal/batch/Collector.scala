package sluice.internal.batch

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.sql.catalyst.InternalRow

import sluice.{ScoreError, SluiceException}
import sluice.internal.cache.{Cache, Compaction, KeyRange}
import sluice.internal.host.{Log, Metric, Metrics}
import sluice.internal.options.{FailureOptions, FlowOptions}
import sluice.internal.provider.Provider
import sluice.internal.provider.Provider.{Served, State}
import sluice.internal.rows.ResultWriter
import sluice.internal.text.Figures.number

/** Stores the answers of a batch that has ended, and only then deletes what is left of it. A batch whose results lack
  * lines stays, with the rows of those alone.
  *
  * @param keepsAllReplies
  *   the table will be scored from them. Otherwise only those of failed rows are needed.
  */
private[batch] final class Collector(
    cache: Cache,
    provider: Provider,
    records: Records,
    purse: Purse,
    metrics: Metrics,
    keepsAllReplies: Boolean
) {
  import Collector._
  import cache.spec

  def collect(record: Record, state: State): Collected = closing(download(record, state)) { results =>
    if (!results.areForeign) {
      val (collected, missing) = store(record, state, results)
      if (missing > 0 || results.damaged.nonEmpty)
        Log.warn(
          s"The results of the batch ${state.id} lack ${number(missing)} of its lines, and so stay at the provider." +
            named(results.damaged) + (if (missing > 0) howToSettle(record) else "")
        )
      if (missing > 0) orWarn(NotDeleted)(provider.delete(record.planned.mark, None))
      else {
        records.dropRows(record)
        remove(record, state, withResults = results.damaged.isEmpty)
      }
      collected
    } else if (record.created.exists(_.isSure))
      throw Recovery.inDoubt(record, s"The results of ${state.id} are those of another batch.")
    else {
      purse.bill(record.name, Amount())
      records.drop(record.folder)
      Collected(hasRest = true, served = 0, record.planned.form.code, None)
    }
  }

  /** For one whose answers are stored. If the provider is not reached, a later run tries again. */
  def remove(record: Record, state: State, withResults: Boolean): Unit = {
    orWarn(NotDeleted) {
      provider.delete(record.planned.mark, Some(state).filter(_ => withResults))
      records.drop(record.folder)
    }
    ()
  }

  /** Twice if something is wrong with them, since that may have happened on the way. */
  private def download(record: Record, state: State): Results = {
    def once() = {
      val results = new Results(provider, record, spec.settings(FlowOptions.maxReplyBytes))
      try
        for (gone <- state.results.find(!results.add(_)))
          throw lasting(
            "cache",
            Some(404),
            s"The provider no longer has $gone, the results of the batch ${state.id}. It keeps them for about a " +
              s"month. To submit those rows again, delete ${record.folder}."
          )
      catch { case failure: Throwable => closing(results)(_ => throw failure) }
      results
    }
    val first = once()
    if (first.areForeign || areWhole(record, state, first)) first
    else {
      first.close()
      once()
    }
  }

  /** One that was cut short need not have a line for what it has not served. */
  private def areWhole(record: Record, state: State, results: Results) = results.damaged.isEmpty &&
    (results.found == record.planned.lines || (state.isCutShort && results.served >= state.finishedLines))

  /** Also gives the number of rows whose line is missing. */
  private def store(record: Record, state: State, results: Results): (Collected, Long) = {
    val stores = cache.batches.get
    val (answers, replies) = (new SegmentSink(cache.answers), new SegmentSink(stores.replies))
    val (writer, spent) = (new ResultWriter(spec), new Spent(new Replies.Counting(metrics, isCollecting = true)))
    var (hasRest, served, missing, failure) = (false, 0L, 0L, Option.empty[SluiceException])
    val rows = stores.rowsOf(record.name)
    val (segments, withoutLine) = (rows.segments, new SegmentSink(rows))
    val (isWhole, advice) = (areWhole(record, state, results), named(results.damaged) + howToSettle(record))

    def replyTo(row: Input, attempts: => Int): Option[LineReply] = results(row.line) match {
      case Some(Served(status, body)) =>
        served += 1
        metrics.add(Metric.Requests, 1)
        metrics.addStatus(status, 1)
        // A refusal may quote a secret of `params`, and will lie in the folder.
        def cleared = provider.client.withoutSecrets(new String(body, UTF_8)).getBytes(UTF_8)
        Some(LineReply(status, attempts, if (status < 300) body else cleared))
      // It may have been paid for, so it does not go again unasked.
      case None if !isWhole =>
        missing += 1
        withoutLine.add(row.key, cache.now, InternalRow(row.value))
        val error = s"the results of the batch ${state.id} lack its line, ${Draft.lineId(record.name, row.line)}."
        Some(LineReply(0, attempts, (error + advice).getBytes(UTF_8)))
      case _ =>
        hasRest = true
        None
    }

    // The few rows that failed before may be all that was left to send.
    lazy val isScorerRight = results.haveAnswer || (record.planned.lines < FewLines && cache.answers.segments.nonEmpty)
    def isNobodysFault(error: ScoreError) =
      error.kind == "status" || (error.status.exists(AboutTheScorer) && !isScorerRight)

    val form = MissingRows.inputsIn(cache, rows, segments) { inputs =>
      closing(new Replies(cache)) { earlier =>
        val answered = inputs.flatMap(row => replyTo(row, earlier.find(row.key).fold(1)(_.attempts + 1)).map(row -> _))
        Lines.read(spec, record.planned.form, answered, spent) { (row, reply, batch, place) =>
          val error = batch.error(place)
          if (batch.hasScore(place))
            answers.add(row.key, cache.now, writer.write(batch, place), batch.confidence(place))
          if (error != null && isNobodysFault(error)) {
            hasRest = true
            failure = failure.orElse(Some(nobodysFault(state, error)))
          } else if (error != null || keepsAllReplies) {
            val goesAgain = batch.mayPass(place) && reply.attempts < mostAttempts(reply)
            hasRest ||= goesAgain
            replies.add(row.key, cache.now + reply.attempts, InternalRow(reply.copy(isLast = !goesAgain).stored))
          }
        }
      }
    }
    val buckets = answers.finish().map(_.bucket).toSet
    replies.finish()
    if (withoutLine.finish().nonEmpty) segments.foreach(segment => rows.disk.delete(segment.path))
    // Otherwise a part of its cost is unknown, and its reserve stands.
    if (missing == 0 && served == results.served)
      purse.bill(record.name, Amount(served, spent.tokens.toDouble, Metric.money(spent.billionths)))
    Compaction.run(cache, buckets, KeyRange.All)
    Collected(hasRest, served, form, failure) -> missing
  }

  /** A success that is no answer is paid for each time. */
  private def mostAttempts(reply: LineReply) =
    spec.settings
      .get(FailureOptions.maxAttempts)
      .getOrElse(MostAttempts)
      .min(if (reply.status < 300) 2 else Int.MaxValue)
}

private[batch] object Collector {
  private val MostAttempts = 4
  private val MostNamed = 10
  private val FewLines = 4
  private val AboutTheScorer = Set(401, 403, 404, 405)
  private val NotDeleted = "A batch's files were not deleted"

  /** @param hasRest
    *   some of its rows are to be submitted again
    * @param form
    *   the code of a `LineForm`
    * @param failure
    *   one that any other row would meet too
    */
  final case class Collected(hasRest: Boolean, served: Long, form: Long, failure: Option[SluiceException])

  private def named(damaged: Seq[String]) = if (damaged.isEmpty) ""
  else {
    val more = if (damaged.size > MostNamed) s" and ${number((damaged.size - MostNamed).toLong)} more" else ""
    s" Damaged, or longer than maxReplyBytes: ${damaged.take(MostNamed).mkString(", ")}$more."
  }

  private def howToSettle(record: Record) =
    s" The next run reads them again. To pay for the missing rows anew instead, delete ${record.folder}."

  private def nobodysFault(state: State, error: ScoreError) =
    lasting("status", error.status, s"Scoring failed: in the batch ${state.id}, ${error.message}")

  private final class Spent(into: Metrics) extends Metrics {
    var tokens, billionths = 0L

    def add(metric: Metric, amount: Long): Unit = {
      if (metric == Metric.InputTokens || metric == Metric.OutputTokens) tokens += amount
      if (metric == Metric.Cost) billionths += amount
      into.add(metric, amount)
    }
  }
}
