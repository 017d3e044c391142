package sluice.internal.keyed

import java.util.UUID

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection

import sluice.{Estimate, SluiceException}
import sluice.internal.batch.{Clerk, PendingKeys, WantedRows}
import sluice.internal.cache.{Cache, Erasure, KeyRange, TaskCache}
import sluice.internal.columns.ScoredBatch
import sluice.internal.frame.{Estimator, FrameSpec, InOneTask, ScoringInput}
import sluice.internal.host.Host
import sluice.internal.options.{refuse, CacheOptions}
import sluice.internal.rows.{InternalRowForm, ResultWriter}

/** The methods that go by a table's keys. */
private[sluice] object CacheMethods {

  /** Counts each input once, and only if it has no answer and is in no pending batch. */
  def estimate(input: ScoringInput): Estimate = {
    if (input.rows.isStreaming) refuse("A stream has no end to estimate. Read a sample of its source with spark.read.")
    input.spec.requireRepeatable("estimate")
    if (input.spec.needsKeys) estimateMissing(input)
    else if (!input.spec.isRouted) Estimator.estimate(input)
    else {
      val schema = input.featureRows.schema
      Estimator.estimateAll(new InternalRowForm(schema, input.spec), input, new RoutedSample(schema, input.spec, None))
    }
  }

  def forget(input: ScoringInput): Long = {
    val session = input.rows.sparkSession
    if (input.rows.isStreaming) refuse("A stream cannot be forgotten at once. Call forget in foreachBatch.")
    if (!input.spec.settings.isSet(CacheOptions.cache))
      refuse("This scorer has nothing to forget. Set its option cache.")
    Cache.requireFolder(input.spec, session)
    val counts = Cache.all(input.spec, session).map { cache =>
      // A row that is skipped today may have been sent with another onNull.
      val keys = InputsByKey(input, cache.seed, Nil)(_.ofWhole(_)).map(_._2).filter(_ != null)
      Erasure.run(cache, keys, session)
    }
    counts.sum
  }

  /** Gives the number of rows that it has put into a provider's queue. */
  def submit(input: ScoringInput): Long = {
    val (spec, context) = (input.spec, input.rows.sparkSession.sparkContext)
    if (input.rows.isStreaming) refuse("A stream cannot be submitted at once. Call submit in foreachBatch.")
    if (!CacheOptions.sendsBatches(spec.settings))
      refuse("Only a batch API takes rows for later. Set the options batchApi and cache, without cacheMode=only.")
    val (cache, name) = (Cache.open(spec, input.rows.sparkSession).get, UUID.randomUUID.toString)
    val noted = InputsByKey(input, cache.seed, input.columns)(_.of(_)).mapPartitions[Int] { sorted =>
      SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
      val wanted = new WantedRows(cache, name, spec.features.indices)
      for ((row, key) <- sorted) wanted.add(key, row)
      wanted.finish()
      Iterator.empty
    }
    noted.count()
    val metrics = Host.current.newMetrics(spec.settings.reporting)
    InOneTask(context.parallelize(Seq(0), 1))(_ => new Clerk(cache, name, Clerk.Submit, metrics).run())
  }

  private def estimateMissing(input: ScoringInput): Estimate = {
    val (spec, schema) = (input.spec, input.featureRows.schema)
    val cache = Cache.open(spec, input.rows.sparkSession)
    val sends = !CacheOptions.sendsNothing(spec.settings)
    val rows = InputsByKey(input, cache.fold(Array.emptyByteArray)(_.seed), input.rowColumns)(_.of(_)).mapPartitions {
      sorted =>
        SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
        val stored = cache.map(new StoredSteps(_, spec, KeyRange.All, Array.emptyLongArray))
        val pending = cache.filter(_.batches.nonEmpty).map(new PendingKeys(_))
        pending.foreach(Host.current.currentTask.onCompletion)
        val features = UnsafeProjection.create(schema)
        sorted.map { case (row, key) =>
          val isSent =
            sends && key != null && stored.forall(_.lacks(key)) && !pending.exists(_.contains(key))
          if (isSent) Some[Estimator.Sent[InternalRow]](features(row).copy() -> key) else None
        }
    }
    // Only the plan node scores by keys.
    val form = new InternalRowForm(schema, spec)
    val sampler =
      if (spec.isRouted) new RoutedSample(schema, spec, cache)
      else Estimator.direct(form, spec, () => cache.map(new SampleKeeper(_, spec)))
    Estimator.estimate(spec, form, rows, sampler)
  }

  private final class SampleKeeper(cache: Cache, spec: FrameSpec) extends Estimator.Keeper {
    private val (stored, results) = (new TaskCache(cache, KeyRange.All, Array.emptyLongArray), new ResultWriter(spec))
    stored.beginSending()

    def keep(batch: ScoredBatch[_], keys: Seq[Array[Byte]]): Unit =
      for ((key, row) <- keys.zipWithIndex if batch.error(row) == null)
        stored.addAnswer(key, results.write(batch, row), batch.confidence(row))

    def close(): Unit = stored.finish()
  }
}
