package sluice.internal.catalyst

import java.util.UUID

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner
import org.apache.spark.sql.types.LongType

import sluice.internal.cache.{Heartbeat, Position, RowKeys, SegmentStore}
import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics

/** Scores with `cache` or `dedupe`. Rows are shuffled and sorted by their keys, so that equal ones meet each other and
  * their stored answer. Then they go back to the partition and the place that they came from.
  *
  * A task that runs again may get its rows in another order, and with other values in the columns that only wait. So
  * neither shuffle routes a row by more than its key and its partition.
  */
private[catalyst] final class KeyedScoring(
    own: RowLayout,
    produced: Seq[Attribute],
    spec: FrameSpec,
    store: Option[SegmentStore],
    metrics: Metrics
) extends Serializable {
  import KeyedScoring._

  private val run = UUID.randomUUID.toString
  private val origin = AttributeReference("origin", LongType)()
  private val position = AttributeReference("position", LongType)()
  private val layout = own.copy(input = own.input ++ Seq(origin, position), kept = origin +: own.kept)
  private val keyedSchema = RowLayout.schemaOf(layout.input)
  private val scoredSchema = RowLayout.schemaOf(layout.kept ++ produced)
  private val positionOrdinal = layout.input.size - 1

  def apply(rows: RDD[InternalRow], mostTasks: Int): RDD[InternalRow] = {
    val partitions = rows.getNumPartitions
    val tasks = math.min(partitions, mostTasks)
    val keyed = rows.mapPartitionsWithIndex(new IndexedTaskFunction(withKeys(partitions)))
    if (spec.isPreview || tasks == 0) keyed.mapPartitions(new TaskFunction(preview))
    else {
      val parts = (MostReducers / tasks).max(1).min(MostParts)
      val route = ShiftRightUnsigned(position, Literal(Position.BitsWithinRange))
      val checked =
        if (partitions == 1) keyed
        else RerunCheck(keyed, layout.input, Seq(route), "features or conditions for cache or dedupe")
      val byKey =
        RowExchange.shuffledAndSorted(checked, keyedSchema, positionOrdinal, tasks, parts)(
          Position.range(_, tasks * parts)
        )
      val scored = byKey.mapPartitionsWithIndex(new IndexedTaskFunction((task, part: Iterator[InternalRow]) => {
        val heartbeat = store.map(new Heartbeat(_, s"$run-$task"))
        new KeyedTask(part, layout, spec, store, heartbeat, Position.range(_, tasks) == task, metrics): Iterator[
          InternalRow
        ]
      }))
      val byOrigin = RowExchange.shuffledAndSorted(scored, scoredSchema, 0, partitions, parts = 1)(partitionOf)
      byOrigin.mapPartitions(new TaskFunction(withoutOrigin))
    }
  }

  private def withKeys(partitions: Int)(partition: Int, rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val keys = new RowKeys(spec, own.featureOrdinals)
    val condition = own.conditionOrdinal
    lazy val toUnsafe = UnsafeProjection.create(own.input, own.input)
    val joiner =
      GenerateUnsafeRowJoiner.create(RowLayout.schemaOf(own.input), RowLayout.schemaOf(Seq(origin, position)))
    val added = UnsafeRow.createFromByteArray(UnsafeRow.calculateBitSetWidthInBytes(2) + 16, 2)
    var next = partition.toLong << RowBits
    rows.map { any =>
      val row = any match {
        case unsafe: UnsafeRow => unsafe
        case other => toUnsafe(other)
      }
      added.setLong(0, next)
      val key = if (condition < 0 || row.getBoolean(condition)) keys.of(row) else null
      added.setLong(1, if (key != null) Position.of(key) else Position.inRange(partition, partitions, rowOf(next)))
      next += 1
      joiner.join(row, added)
    }
  }

  private def withoutOrigin(scored: Iterator[InternalRow]): Iterator[InternalRow] =
    scored.map(UnsafeProjection.create(own.kept ++ produced, layout.kept ++ produced))

  /** Without a shuffle. Where the limit could not come first, rows are taken in parts that double. */
  private def preview(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val sizes = if (spec.startsSmall) Iterator.iterate(FirstPart)(2 * _) else Iterator(Long.MaxValue)
    sizes.takeWhile(_ => rows.hasNext).flatMap { size =>
      val part = Iterator.iterate(0L)(_ + 1).takeWhile(_ < size && rows.hasNext).map(_ => rows.next())
      val byKey = RowExchange.sorted(part, keyedSchema, positionOrdinal)
      withoutOrigin(
        RowExchange.sorted(new KeyedTask(byKey, layout, spec, store, None, _ => true, metrics), scoredSchema, 0)
      )
    }
  }
}

private[catalyst] object KeyedScoring {
  private val RowBits = 33
  private val MostParts = 32
  private val MostReducers = 200
  private val FirstPart = 32L

  def partitionOf(origin: Long): Int = (origin >>> RowBits).toInt
  def rowOf(origin: Long): Long = origin & ((1L << RowBits) - 1)
}
