package sluice.internal.batch

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, CreateStruct, Literal, UnsafeProjection}

import sluice.internal.cache.{BatchStores, Cache, KeyRange, TaskCache}
import sluice.internal.host.Host
import sluice.internal.options.CacheOptions

/** Notes a task's rows that have no result, for the [[Clerk]] of the same `name`. They come in the order of their keys.
  *
  * @param features
  *   where a row has those that are sent
  */
private[sluice] final class WantedRows(cache: Cache, name: String, features: Seq[Int]) {
  private val known = new TaskCache(cache, KeyRange.All, Array.emptyLongArray)
  private val sink = new SegmentSink(cache.batches.get.wanted(name))
  private var last: Array[Byte] = _

  // A scorer that only collects writes no features but those that a batch's folder has already.
  private val pending = if (CacheOptions.sendsBatches(cache.spec.settings)) None else Some(new PendingKeys(cache))
  pending.foreach(Host.current.currentTask.onCompletion)

  private val asInput = {
    val values = BatchStores.inputType(cache.spec).tail.zip(features).map { case (field, ordinal) =>
      BoundReference(ordinal, field.dataType, nullable = true)
    }
    UnsafeProjection.create(Seq(CreateStruct(Literal(0) +: values)))
  }

  /** @param key
    *   null for a row that is not to be sent
    */
  def add(key: Array[Byte], row: InternalRow): Unit = if (key != null && !Arrays.equals(key, last)) {
    last = key
    if (pending.forall(_.contains(key)) && known.errorOf(key) == null && known.answerTo(key) == null)
      sink.add(key, cache.now, asInput(row))
  }

  def finish(): Unit = {
    sink.finish()
    known.finish()
  }
}
