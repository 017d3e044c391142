package sluice.internal.keyed

import java.io.ObjectOutputStream

import org.apache.spark.SparkContext
import org.apache.spark.util.{AccumulatorV2, CollectionAccumulator}

import sluice.internal.cache.KeySample

/** Brings the [[KeySample]] of all rows from the tasks that make the keys to those that score. What travels to the
  * driver is of classes that any driver has.
  */
private[keyed] final class QuerySample(context: SparkContext) extends Serializable {
  @transient private val merged = new KeySample
  private val parts: CollectionAccumulator[Array[Long]] = new QuerySample.Merging(merged)
  context.register(parts)

  var values: Array[Long] = Array.emptyLongArray

  def add(part: KeySample): Unit = parts.add(part.values)

  // The driver serializes this each time that it submits a stage.
  private def writeObject(out: ObjectOutputStream): Unit = {
    if (merged != null) values = merged.synchronized(merged.values)
    out.defaultWriteObject()
  }
}

private object QuerySample {

  /** Its copies, which tasks get, are plain. */
  private final class Merging(into: KeySample) extends CollectionAccumulator[Array[Long]] {
    override def merge(task: AccumulatorV2[Array[Long], java.util.List[Array[Long]]]): Unit =
      into.synchronized(task.value.forEach(into.addAll(_)))
  }
}
