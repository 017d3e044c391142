package sluice.internal.keyed

import java.util.Arrays

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Column, SparkSession}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, JoinedRow, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.{BinaryType, LongType, StructType}

import sluice.internal.cache.Position
import sluice.internal.frame.ScoringInput

/** A table's rows in the order of their keys, for the methods that ask a cache and score nothing. */
private[sluice] object InputsByKey {

  /** Each row has the `carried` columns first. It comes with its key if it is the first to have that, or else with null.
    *
    * @param keyOf
    *   gives null for a row that has none
    */
  def apply(input: ScoringInput, seed: Array[Byte], carried: Seq[Column])(
      keyOf: (RowKeys, UnsafeRow) => Array[Byte]
  ): RDD[(InternalRow, Array[Byte])] = {
    val table = input.rows.select(carried ++ input.columns: _*)
    val (spec, all, width) = (input.spec, table.schema, carried.size)
    val schema = StructType(all.take(width)).add("key", BinaryType).add("position", LongType)
    val rows = table.queryExecution.toRdd
    val partitions = rows.getNumPartitions
    val keyed = rows.mapPartitionsWithIndex[InternalRow] { (partition, own) =>
      val keys = new RowKeys(spec, seed, (width until all.size).toArray)
      val ordinals = (0 until width) ++ Seq(all.size, all.size + 1)
      val toUnsafe = UnsafeProjection.create(all)
      val toKeyed =
        UnsafeProjection.create(ordinals.zip(schema).map { case (i, field) => BoundReference(i, field.dataType, true) })
      own.map(toUnsafe.apply(_)).map { row =>
        val key = keyOf(keys, row)
        val position = if (key == null) Position.inRange(partition, partitions, 0) else Position.of(key)
        toKeyed(new JoinedRow(row, InternalRow(key, position)))
      }
    }
    val tasks = partitions.min(mostTasks(table.sparkSession)).max(1)
    val sort = RowSort.byPosition(schema, width + 1, tasks)
    RowExchange.shuffledAndSorted(keyed, sort, tasks)(Position.range(_, tasks)).mapPartitions { sorted =>
      var last: Array[Byte] = null
      sorted.map { row =>
        val key = row.getBinary(width)
        val isFirst = key != null && !Arrays.equals(key, last)
        if (isFirst) last = key
        row -> (if (isFirst) key else null)
      }
    }
  }

  def mostTasks(session: SparkSession): Int =
    math.max(session.sessionState.conf.numShufflePartitions, session.sparkContext.defaultParallelism)
}
