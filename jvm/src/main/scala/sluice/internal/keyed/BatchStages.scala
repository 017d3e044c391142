package sluice.internal.keyed

import java.util.UUID

import org.apache.spark.HashPartitioner
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.SluiceException
import sluice.internal.batch.{Clerk, WantedRows}
import sluice.internal.cache.Cache
import sluice.internal.frame.TaskFunction
import sluice.internal.host.Metrics
import sluice.internal.options.CacheOptions
import sluice.internal.rows.RowLayout

/** Fills the cache from a provider's batches, before rows that are sorted by their keys are scored. */
private[keyed] final class BatchStages(cache: Cache, layout: RowLayout, metrics: Metrics) extends Serializable {
  import BatchStages._
  import cache.spec

  /** One stage notes the rows that lack an answer, and the next is one task that waits. Shuffles without rows put them in
    * order, so nothing is submitted before an action asks, and cancelling that ends the wait.
    */
  def before(byKey: RDD[InternalRow]): RDD[InternalRow] = {
    val name = UUID.randomUUID.toString
    val noted = stageOf(byKey, 1)(rows => noting(rows, name).foreach(_ => ()))
    byKey.zipPartitions(stageOf(noted, byKey.getNumPartitions)(_ => fill(name)))(new First)
  }

  /** The same within one task.
    *
    * @param hold
    *   reads all the rows before it returns
    */
  def within(byKey: Iterator[InternalRow], hold: RowSort): Iterator[InternalRow] = {
    val name = UUID.randomUUID.toString
    val held = hold(noting(byKey, name))
    fill(name)
    held
  }

  private def fill(name: String): Unit = {
    new Clerk(cache, name, if (CacheOptions.sendsBatches(spec.settings)) Clerk.Score else Clerk.Collect, metrics).run()
    ()
  }

  private def noting(rows: Iterator[InternalRow], name: String): Iterator[InternalRow] = {
    SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
    val (keys, condition) = (new RowKeys(spec, cache.seed, layout.featureOrdinals), layout.conditionOrdinal)
    val wanted = new WantedRows(cache, name, layout.featureOrdinals.toSeq)
    rows.map { row =>
      if (condition < 0 || row.getBoolean(condition)) wanted.add(keys.of(row.asInstanceOf[UnsafeRow]), row)
      row
    } ++ { wanted.finish(); Iterator.empty }
  }
}

private object BatchStages {

  /** Has so many empty partitions, which are ready once `work` is done for all of `input`'s. */
  private def stageOf[T](input: RDD[T], partitions: Int)(work: Iterator[T] => Unit): RDD[(Int, Int)] = {
    val done = input.mapPartitions[(Int, Int)](new TaskFunction((own: Iterator[T]) => { work(own); Iterator.empty }))
    new ShuffledRDD[Int, Int, Int](done, new HashPartitioner(partitions))
  }

  /** Named for the reason that `TaskFunction` gives. */
  private final class First
      extends ((Iterator[InternalRow], Iterator[(Int, Int)]) => Iterator[InternalRow])
      with Serializable {
    def apply(rows: Iterator[InternalRow], unused: Iterator[(Int, Int)]): Iterator[InternalRow] = rows
  }
}
