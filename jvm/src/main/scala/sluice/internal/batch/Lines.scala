package sluice.internal.batch

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.cache.{ParquetFiles, Position}
import sluice.internal.columns.{BatchWriter, Field, ScoredBatch}
import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics
import sluice.internal.lease.JobLimits
import sluice.internal.options.{FailureOptions, FlowOptions, PriceOptions, Settings}
import sluice.internal.protocol.BatchRoute
import sluice.internal.provider.Provider
import sluice.internal.rows.FeatureWriter
import sluice.internal.stream.{Feed, LineForm, LinePlan, Pump, StreamPlan}
import sluice.internal.wire.Type

/** A row on its way through a batch.
  *
  * @param stored
  *   a segment's row, whose value is of `BatchStores.inputType`
  */
private[batch] final class Input(stored: UnsafeRow, features: Int) {
  val key: Array[Byte] = stored.getBinary(ParquetFiles.Key)
  val value: UnsafeRow = stored.getStruct(ParquetFiles.Value, 1 + features)

  def position: Long = Position.of(key)
  def line: Int = value.getInt(0)
}

/** Has the engine's codecs encode rows as a batch's lines, and judge the replies to those. */
private[sluice] object Lines {

  /** Room for what lies around one request. */
  private[batch] val LayoutBytes = 1000

  private val RequestFields = Vector(Field("body", Type.Text), Field("headers", Type.Text)) ++
    Vector("likelyTokens", "mostTokens", "mostCost").map(Field(_, Type.Float64))
  private val ReplyFields =
    Vector(Field("status", Type.Int32), Field("attempts", Type.Int32), Field("body", Type.Binary))

  private[batch] final class Request(val input: Input, batch: ScoredBatch[_], row: Int) {
    val body: Array[Byte] = batch.columns(0).getBytes(row)
    val headers: String = batch.columns(1).getText(row)
    val likelyTokens: Double = batch.columns(2).getDouble(row)
    val most: Amount = Amount(1, batch.columns(3).getDouble(row), batch.columns(4).getDouble(row))
  }

  /** For a stream whose rows each come with [[putReply]]. */
  def readingPlan(spec: FrameSpec, form: LineForm = LineForm()): StreamPlan = {
    val plan = planOf(spec, form, reads = true)
    plan.copy(inputs = plan.inputs ++ ReplyFields)
  }

  /** @param reply
    *   null for a row that was in no batch
    */
  def putReply(reply: LineReply, spec: FrameSpec, batch: BatchWriter): Unit = {
    def column(i: Int) = batch.column(spec.features.size + i)
    if (reply == null) ReplyFields.indices.foreach(column(_).putNull())
    else {
      column(0).putInt(reply.status)
      column(1).putInt(reply.attempts)
      column(2).putText(reply.body)
    }
  }

  /** It leaves out the rows that cannot be sent. They get their error or their null where the table is scored. */
  private[batch] def write[T](
      spec: FrameSpec,
      form: LineForm,
      rows: Iterator[Input]
  )(use: Iterator[Request] => T): T = {
    val plan = lenient(planOf(spec, form, reads = false)).copy(outputs = RequestFields, details = false)
    closing(new Pump(plan, new InputFeed(spec, rows.map(_ -> null), plan), Metrics.Discard)) { pump =>
      use(batchesOf(pump).flatMap { batch =>
        (0 until batch.rows).iterator.filter(batch.hasScore).map(row => new Request(batch.kept(row)._1, batch, row))
      })
    }
  }

  /** Gives the form in which the provider will take the rows that it has refused. They may have been sent by a scorer
    * with other rules for nulls, so none is left out.
    */
  private[batch] def read(spec: FrameSpec, form: LineForm, rows: Iterator[(Input, LineReply)], metrics: Metrics)(
      use: (Input, LineReply, ScoredBatch[_], Int) => Unit
  ): Long = {
    val own = lenient(readingPlan(spec, form))
    val plan = own.copy(inputs = own.inputs.map(_.copy(required = false)), skipNulls = false)
    closing(new Pump(plan, new InputFeed(spec, rows, plan), metrics)) { pump =>
      for (batch <- batchesOf(pump); row <- 0 until batch.rows) use(batch.kept(row)._1, batch.kept(row)._2, batch, row)
      pump.lineForm
    }
  }

  private def batchesOf[Kept](pump: Pump[Kept]) = Iterator.continually(pump.next()).takeWhile(_ != null)

  private def planOf(spec: FrameSpec, form: LineForm, reads: Boolean): StreamPlan = {
    val unlimited = JobLimits.without(spec.settings).values - FlowOptions.maxTokensPerMinute.name
    spec.plan.copy(
      settings = spec.settings.copy(values = unlimited ++ writePrice(spec.settings)),
      ordered = false,
      startsSmall = false,
      lines = Some(LinePlan(reads, spec.output.fields, form, Provider.limits(spec.settings)._2 - LayoutBytes))
    )
  }

  /** Anthropic's batches keep a prompt's start for an hour, and writing that costs twice the input. */
  private def writePrice(settings: Settings): Option[(String, String)] =
    settings.get(PriceOptions.input).filter(_ => Provider.routeOf(settings) == BatchRoute.Messages).map { input =>
      val price = BigDecimal(settings.get(PriceOptions.cacheWrite).getOrElse(0.0).max(2 * input))
      PriceOptions.cacheWrite.name -> price.bigDecimal.toPlainString
    }

  /** The user's rules for bad rows, and the warning about null ones, are for the stream that scores the table. */
  private def lenient(plan: StreamPlan): StreamPlan = {
    val rules =
      Map(FailureOptions.maxErrorRatio.name -> "1", FailureOptions.onNull.name -> plan.settings(FailureOptions.onNull))
    plan.copy(settings = plan.settings.copy(values = plan.settings.values ++ rules), keepFailedRows = true)
  }

  private final class InputFeed(spec: FrameSpec, rows: Iterator[(Input, LineReply)], plan: StreamPlan)
      extends Feed[Vector[(Input, LineReply)]] {
    private val writers = FeatureWriter.all(spec, (1 to spec.features.size).toArray)
    private val withReplies = plan.lines.exists(_.reads)

    def hasNext: Boolean = rows.hasNext

    def fill(batch: BatchWriter): Vector[(Input, LineReply)] = {
      var kept = Vector.empty[(Input, LineReply)]
      do {
        kept :+= rows.next()
        FeatureWriter.writeRow(writers, kept.last._1.value, batch)
        if (withReplies) putReply(kept.last._2, spec, batch)
      } while (batch.endRow(0) && rows.hasNext)
      kept
    }

    def describe(kept: Vector[(Input, LineReply)], row: Int): String = "a row of a provider's batch"
  }
}
