package sluice.internal.frame

import scala.collection.mutable
import scala.util.Random

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Row

import sluice.{Estimate, ScoreError, SluiceException}
import sluice.internal.columns.{Details, ScoredBatch}
import sluice.internal.host.{Host, Metric, Metrics}
import sluice.internal.options.{CacheOptions, PriceOptions}
import sluice.internal.options.FlowOptions.batchSize
import sluice.internal.protocol.Protocols
import sluice.internal.stream.Pump

/** Reads a table once, and scores a sample of it from an executor. */
private[sluice] object Estimator {

  /** A row that a run would send: its [[ScoringInput.rowColumns]], and its key if there is a cache. */
  type Sent[R] = (R, Array[Byte])

  /** Stores the sample's answers. Those of a batch come with the key of each of its rows. */
  private[sluice] trait Keeper extends AutoCloseable {
    def keep(batch: ScoredBatch[_], keys: Seq[Array[Byte]]): Unit
  }

  /** Short rows cost something too: the prompt around them, and their answer. */
  private val RowOverhead = 500.0
  private val ImageSize = 4000.0

  private val TokenKinds =
    Seq(Details.InputTokens, Details.OutputTokens, Details.CachedInputTokens, Details.ReasoningTokens)

  /** A row's details, by their member. */
  type Used = Map[Int, Double]

  /** Scores the sample on an executor, and gives each row's error or null, in the rows' order. */
  type Sampler[R] = (Vector[Sent[R]], Metrics) => Vector[(ScoreError, Used)]

  /** For a scorer that needs no routing. */
  def direct[R](form: RowForm[R], spec: FrameSpec, newKeeper: () => Option[Keeper]): Sampler[R] =
    (sample, metrics) => measure(sample, form, spec, metrics, newKeeper())

  def estimate(input: ScoringInput): Estimate = {
    def in[R](form: RowForm[R]) = estimateAll(form, input, direct(form, input.spec, () => None))
    in(input.rowForm)
  }

  /** Without keys. */
  def estimateAll[R](form: RowForm[R], input: ScoringInput, sampler: Sampler[R]): Estimate = {
    val skips = input.spec.settings.skipsNulls
    val rows =
      form.all(input.featureRows).map(row => if (skips && form.hasNull(row)) None else Some[Sent[R]]((row, null)))
    estimate(input.spec, form, rows, sampler)
  }

  /** @param rows
    *   one for each row of the table, which is empty where no request is needed
    */
  def estimate[R](
      spec: FrameSpec,
      form: RowForm[R],
      rows: RDD[Option[Sent[R]]],
      sampler: Sampler[R]
  ): Estimate = {
    val samples = rows.mapPartitionsWithIndex { (partition, own) =>
      var seen = 0L
      val groups = new Groups(spec)
      val sized = own.flatMap { row => seen += 1; row.iterator }.map { sent =>
        val values = form.values(sent._1)
        groups.add(values)
        sent -> (RowOverhead + sizeOf(values))
      }
      // Near seeds give near first numbers.
      val sample = SizeSample.of(sized, new Random(new java.util.SplittableRandom(partition.toLong).nextLong()))
      Iterator((seen, groups.requests, sample))
    }
    val totals = Host.current.totals(spec.settings.scorerId)
    // The samples meet on an executor, since together they may be more than the driver takes.
    val (all, requests, cost, tokens) = InOneTask(samples.repartition(1)) { parts =>
      val (all, grouped, sample) =
        parts.foldLeft((0L, 0L, SizeSample.empty[Sent[R]]))((a, b) => (a._1 + b._1, a._2 + b._2, a._3 + b._3))
      val (errors, used) = (if (sample.count == 0) Vector.empty else sampler(sample.items, totals)).unzip
      for (first <- errors.headOption if !errors.contains(null))
        throw new SluiceException(first.kind, first.status, s"No row of the sample could be scored: ${first.message}")
      // Where the provider's prompt cache serves most rows, only a job's first requests have to fill it.
      val hits = used.map(_(Details.CachedInputTokens) > 0)
      val filling = if (2 * hits.count(identity) > hits.size) hits.indexOf(true) else 0
      def total(member: Int) = sample.total(used.map(_(member)), filling)
      val sent = math.round(sample.total(used.map(_(Details.Attempts).min(1)))).min(sample.count)
      val requests =
        if (grouped > 0) grouped
        else if (spec.isRouted || Protocols.of(spec.settings).followsUp(spec.settings))
          (math.round(total(Details.Attempts)) + rowsInRequest(spec) - 1) / rowsInRequest(spec)
        else (sent + rowsInRequest(spec) - 1) / rowsInRequest(spec)
      // The sample's batches are smaller than a job's, so their rows bear more of a request's price.
      val cost =
        if (rowsInRequest(spec) == 1 || spec.isRouted) total(Details.Cost)
        else
          requests * spec.settings(PriceOptions.request) +
            total(Details.InputTokens) * spec.settings.get(PriceOptions.input).fold(0.0)(_ / 1e6)
      val saved = if (CacheOptions.sendsBatches(spec.settings)) spec.settings(PriceOptions.discount) else 0
      (all, requests, cost * (1 - saved), TokenKinds.map(kind => math.round(total(kind))).toArray)
    }
    new Estimate(all, requests, tokens(0), tokens(1), Metric.money(Metric.billionths(cost)), tokens(2), tokens(3))
  }

  private def rowsInRequest(spec: FrameSpec): Int =
    if (CacheOptions.sendsBatches(spec.settings)) 1
    else Protocols.of(spec.settings).rowsInRequest(spec.features.map(_.field), spec.settings)

  /** Counts the requests of a protocol in which only a batch's rows with an equal feature share one. */
  private final class Groups(spec: FrameSpec) {
    private val feature = Protocols.of(spec.settings).groupedBy(spec.features.map(_.field))
    private val most = rowsInRequest(spec)
    private val inBatch = spec.settings(batchSize).max(most)
    private val sizes = mutable.Map.empty[Any, Int].withDefaultValue(0)
    private var rows = 0L
    var requests = 0L

    def add(row: Row): Unit = for (value <- feature.map(row.get) if value != null) {
      if (rows % inBatch == 0) sizes.clear()
      if (sizes(value) % most == 0) requests += 1
      sizes(value) += 1
      rows += 1
    }
  }

  /** The costs and the keys go by a row's place in the sample, so the results must come in order. */
  private def measure[R](
      sample: Vector[Sent[R]],
      form: RowForm[R],
      spec: FrameSpec,
      totals: Metrics,
      keeper: Option[Keeper]
  ): Vector[(ScoreError, Used)] =
    try {
      val plan = spec.plan.copy(keepFailedRows = true, details = true)
      val pump = new Pump(plan, form.feed(sample.iterator.map(_._1)), totals)
      var done = 0
      val found = Iterator.continually(pump.next()).takeWhile(_ != null).flatMap { batch =>
        keeper.foreach(_.keep(batch, sample.slice(done, done + batch.rows).map(_._2)))
        done += batch.rows
        (0 until batch.rows).map(row => batch.error(row) -> usedBy(batch, row))
      }
      found.toVector
    } finally keeper.foreach(_.close())

  private def usedBy(batch: ScoredBatch[_], row: Int): Used = {
    val details = batch.columns.last.children
    TokenKinds
      .map(member => member -> (if (details(member).isNull(row)) 0.0 else details(member).getLong(row).toDouble))
      .toMap +
      (Details.Attempts -> details(Details.Attempts).getInt(row).toDouble) +
      (Details.Cost -> (if (details(Details.Cost).isNull(row)) 0.0 else details(Details.Cost).getDouble(row)))
  }

  private def sizeOf(value: Any): Double = value match {
    case text: String => text.getBytes(java.nio.charset.StandardCharsets.UTF_8).length.toDouble
    case _: Array[Byte] => ImageSize
    case struct: Row => sizeOf(struct.toSeq)
    case (key, entry) => sizeOf(key) + sizeOf(entry)
    case items: Iterable[_] => items.iterator.map(sizeOf).sum
    case _ => 8
  }
}
