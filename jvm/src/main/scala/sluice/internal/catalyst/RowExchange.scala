package sluice.internal.catalyst

import org.apache.spark.HashPartitioner
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.{UnsafeExternalRowSorter, UnsafeRowSerializer}
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators

/** Spark's shuffle and its spilling sort, for unsafe rows and by a column that is a long. */
private[catalyst] object RowExchange {
  private val PageBytes = 4L << 20

  def shuffled(rows: RDD[InternalRow], schema: StructType, column: Int, partitions: Int)(
      target: Long => Int
  ): RDD[InternalRow] =
    if (partitions == 1 && rows.getNumPartitions == 1) rows
    else {
      // A shuffle manager may hold on to a row before it writes it.
      val addressed = rows.map(new TaskFunction((row: InternalRow) => target(row.getLong(column)) -> row.copy()))
      new ShuffledRDD[Int, InternalRow, InternalRow](addressed, new HashPartitioner(partitions))
        .setSerializer(new UnsafeRowSerializer(schema.length, null))
        .map(new TaskFunction((pair: (Int, InternalRow)) => pair._2))
    }

  def sorted(rows: Iterator[InternalRow], schema: StructType, column: Int): Iterator[InternalRow] = {
    val prefixes = new PrefixComputer {
      private val prefix = new PrefixComputer.Prefix

      def computePrefix(row: InternalRow): PrefixComputer.Prefix = {
        prefix.value = row.getLong(column)
        prefix
      }
    }
    val order = Ordering.by((row: InternalRow) => row.getLong(column))
    UnsafeExternalRowSorter
      .create(schema, order, PrefixComparators.LONG, prefixes, PageBytes, true)
      .sort(rows.asInstanceOf[Iterator[UnsafeRow]])
  }
}
