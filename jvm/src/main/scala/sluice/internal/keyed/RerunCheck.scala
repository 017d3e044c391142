package sluice.internal.keyed

import java.io.ObjectOutputStream

import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, UnsafeProjection, XxHash64}
import org.apache.spark.util.CollectionAccumulator

import sluice.SluiceException
import sluice.internal.frame.IndexedTaskFunction
import sluice.internal.host.Host

/** Stands before a shuffle that must go by values which a model may have given. When a lost task runs again, Spark
  * keeps what has been read of its first attempt, so a row with another value would be lost or doubled. This fails the
  * task instead, unless its values add up to the same hash as before.
  */
private[sluice] object RerunCheck {
  def apply(rows: RDD[InternalRow], input: Seq[Attribute], values: Seq[Expression], what: String): RDD[InternalRow] = {
    val sums = new Sums(rows.sparkContext.collectionAccumulator[(Int, Long)], rows.getNumPartitions)
    val jarWasAdded = Host.current.jarWasAdded
    rows.mapPartitionsWithIndex(new IndexedTaskFunction((partition, own: Iterator[InternalRow]) => {
      val hashOf = UnsafeProjection.create(Seq(XxHash64(values, 0L)), input)
      var sum = 0L
      def end(): Iterator[InternalRow] = {
        SluiceException.travelsAsText.set(jarWasAdded)
        if (sums.differs(partition, sum)) throw changed(partition, what)
        sums.keep(partition, sum)
        Iterator.empty
      }
      own.map { row => sum += hashOf(row).getLong(0); row } ++ end()
    }))
  }

  private def changed(partition: Int, what: String) = new SluiceException(
    "configuration",
    None,
    s"Spark lost partition $partition and computed it again, and it now has other $what, so rows could be lost or " +
      "doubled. If a model gives these values, set cache on its scorer. Otherwise write them to a table first."
  )

  private final class Sums(finished: CollectionAccumulator[(Int, Long)], partitions: Int) extends Serializable {
    private var earlier = Map.empty[Int, Long]

    def differs(partition: Int, sum: Long): Boolean = earlier.get(partition).exists(_ != sum)

    // A sort first reads its rows for a sample, which places none of them.
    def keep(partition: Int, sum: Long): Unit = Host.current.currentTask.onCompletion { () =>
      if (sum == 0 || TaskContext.get().taskMetrics().shuffleWriteMetrics.recordsWritten > 0)
        finished.add(partition -> sum)
    }

    // The driver serializes this each time that it submits the stage. Nothing is read until all partitions have run.
    private def writeObject(out: ObjectOutputStream): Unit = {
      var latest = Map.empty[Int, Long]
      finished.value.forEach(one => latest += one)
      if (latest.size == partitions) earlier = latest
      out.defaultWriteObject()
    }
  }
}
