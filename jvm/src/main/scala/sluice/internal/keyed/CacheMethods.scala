package sluice.internal.keyed

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection

import sluice.{Estimate, SluiceException}
import sluice.internal.cache.{Cache, Erasure, KeyRange, TaskCache}
import sluice.internal.columns.ScoredBatch
import sluice.internal.frame.{Estimator, FrameSpec, ScoringInput}
import sluice.internal.options.{refuse, CacheOptions}
import sluice.internal.rows.{InternalRowForm, ResultWriter}

/** The methods that go by a table's keys. */
private[sluice] object CacheMethods {

  /** Counts each input once, and only if it has no answer. */
  def estimate(input: ScoringInput): Estimate = {
    if (input.rows.isStreaming) refuse("A stream has no end to estimate. Read a sample of its source with spark.read.")
    input.spec.requireRepeatable("estimate")
    if (input.spec.needsKeys) estimateMissing(input) else Estimator.estimate(input)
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

  private def estimateMissing(input: ScoringInput): Estimate = {
    val (spec, schema) = (input.spec, input.featureRows.schema)
    val cache = Cache.open(spec, input.rows.sparkSession)
    val sends = !CacheOptions.sendsNothing(spec.settings)
    val rows = InputsByKey(input, cache.fold(Array.emptyByteArray)(_.seed), input.rowColumns)(_.of(_)).mapPartitions {
      sorted =>
        SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
        val stored = cache.map(whole)
        val features = UnsafeProjection.create(schema)
        sorted.map { case (row, key) =>
          val isSent = sends && key != null && stored.forall(_.answerTo(key) == null)
          if (isSent) Some[Estimator.Sent[InternalRow]](features(row).copy() -> key) else None
        }
    }
    // Only the plan node scores by keys.
    Estimator.estimate(spec, new InternalRowForm(schema, spec), rows, () => cache.map(new SampleKeeper(_, spec)))
  }

  private def whole(cache: Cache) = new TaskCache(cache, KeyRange.All, Array.emptyLongArray)

  private final class SampleKeeper(cache: Cache, spec: FrameSpec) extends Estimator.Keeper {
    private val (stored, results) = (whole(cache), new ResultWriter(spec))
    stored.beginSending()

    def keep(batch: ScoredBatch[_], keys: Seq[Array[Byte]]): Unit =
      for ((key, row) <- keys.zipWithIndex if batch.error(row) == null) stored.addAnswer(key, results.write(batch, row))

    def close(): Unit = stored.finish()
  }
}
