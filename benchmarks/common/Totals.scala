package sluice.benchmarks

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, hash}

/** A count of rows, and a checksum over each id with its score. */
final case class Totals(count: Long, checksum: Long)

object Totals {

  /** One for each partition. Each action on it runs the query again, without planning it again. */
  def of(scored: DataFrame): RDD[Totals] =
    scored.select(hash(col("id"), col("score"))).queryExecution.toRdd.mapPartitions { hashes =>
      var count, checksum = 0L
      while (hashes.hasNext) {
        checksum += hashes.next().getInt(0)
        count += 1
      }
      Iterator(Totals(count, checksum))
    }

  def sum(partitions: RDD[Totals]): Totals = {
    val all = partitions.collect()
    Totals(all.map(_.count).sum, all.map(_.checksum).sum)
  }
}
