package sluice.internal.keyed

import org.apache.spark.HashPartitioner
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.UnsafeRowSerializer

import sluice.internal.frame.TaskFunction

/** Spark's shuffle, for unsafe rows. */
private[keyed] object RowExchange {

  /** @param target
    *   gives the partition of a value of the sort's column. A row's must be the same when its task runs again, since two
    *   partitions may be read from two attempts.
    */
  def shuffledAndSorted(
      rows: RDD[InternalRow],
      sort: RowSort,
      partitions: Int
  )(target: Long => Int): RDD[InternalRow] = {
    val blocks = rows.mapPartitions(new TaskFunction((own: Iterator[InternalRow]) => {
      new RowBlocks(own, sort.column, partitions, target(_).toLong): Iterator[(Int, InternalRow)]
    }))
    new ShuffledRDD[Int, InternalRow, InternalRow](blocks, new HashPartitioner(partitions))
      .setSerializer(new UnsafeRowSerializer(0, null))
      .mapPartitions(
        new TaskFunction((own: Iterator[(Int, InternalRow)]) => sort(RowBlocks.rowsOf(own.map(_._2), sort.fields)))
      )
  }
}
