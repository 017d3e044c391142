package sluice.internal.keyed

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner
import org.apache.spark.sql.types.LongType

import sluice.SluiceException
import sluice.internal.batch.Replies
import sluice.internal.cache.{Cache, KeyRange, KeySample, Position, TaskCache}
import sluice.internal.frame.{FrameSpec, IndexedTaskFunction, TaskFunction}
import sluice.internal.host.{Host, Metrics}
import sluice.internal.options.CacheOptions
import sluice.internal.routing.RoutedRows
import sluice.internal.rows.RowLayout

/** Scores with `cache` or `dedupe`. Rows are shuffled and sorted by their keys, so that equal ones meet each other and
  * their stored answer. Then they go back to the partition and the place that they came from.
  *
  * A task that runs again may get its rows in another order, and with other values in the columns that only wait. So
  * neither shuffle routes a row by more than its key and its partition.
  */
private[sluice] final class KeyedScoring(
    own: RowLayout,
    produced: Seq[Attribute],
    spec: FrameSpec,
    cache: Option[Cache],
    metrics: Metrics
) extends Serializable {
  import KeyedScoring._

  private val seed = cache.fold(Array.emptyByteArray)(_.seed)
  private val origin = AttributeReference("origin", LongType)()
  private val position = AttributeReference("position", LongType)()
  private val layout = own.copy(input = own.input ++ Seq(origin, position), kept = origin +: own.kept)
  private val byOrigin = RowSort.byCount(RowLayout.schemaOf(layout.kept ++ produced), 0)
  private val batches = cache.filter(_.batches.nonEmpty).map(new BatchStages(_, layout, metrics))
  private val sendsBatches = CacheOptions.sendsBatches(spec.settings)

  // Each part of a preview would wait for a batch of its own, which may take a day.
  private val isPreview = spec.isPreview && !sendsBatches

  def apply(rows: RDD[InternalRow], mostTasks: Int): RDD[InternalRow] = {
    val partitions = rows.getNumPartitions
    val tasks = math.min(partitions, mostTasks)
    if (isPreview || partitions <= 1) rows.mapPartitionsWithIndex(new IndexedTaskFunction(inPlace(partitions)))
    else {
      val sample = new QuerySample(rows.sparkContext)
      val keyed = rows.mapPartitionsWithIndex(new IndexedTaskFunction((partition, part: Iterator[InternalRow]) => {
        val picked = new KeySample
        Host.current.currentTask.onCompletion(() => sample.add(picked))
        withKeys(partition, partitions, part, picked)
      }))
      val route = ShiftRightUnsigned(position, Literal(Position.BitsWithinRange))
      val checked = RerunCheck(keyed, layout.input, Seq(route), "features or conditions for cache or dedupe")
      val byKey = RowExchange.shuffledAndSorted(checked, byPosition(tasks), tasks)(Position.range(_, tasks))
      val filled = batches.fold(byKey)(_.before(byKey))
      val scored = filled.mapPartitionsWithIndex(new IndexedTaskFunction((task, part: Iterator[InternalRow]) => {
        score(part, KeyRange(task, tasks), sample.values)
      }))
      RowExchange
        .shuffledAndSorted(scored, byOrigin, partitions)(partitionOf)
        .mapPartitions(new TaskFunction(withoutOrigin))
    }
  }

  private def byPosition(ranges: Int) =
    RowSort.byPosition(RowLayout.schemaOf(layout.input), layout.input.size - 1, ranges)

  private def score(sorted: Iterator[InternalRow], range: KeyRange, sample: Array[Long]): Iterator[InternalRow] = {
    SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
    val keys = new RowKeys(spec, seed, layout.featureOrdinals)
    if (spec.isRouted) {
      val stored = cache.map(new StoredSteps(_, spec, range, sample))
      new RoutedRows(new KeyedTickets(sorted, layout, spec, keys.of, stored), layout, spec, metrics)
    } else {
      val replies = cache.filter(_ => sendsBatches).map(new Replies(_))
      replies.foreach(Host.current.currentTask.onCompletion)
      new KeyedTask(sorted, layout, spec, keys, cache.map(new TaskCache(_, range, sample)), replies, metrics)
    }
  }

  private def withKeys(
      partition: Int,
      partitions: Int,
      rows: Iterator[InternalRow],
      sample: KeySample
  ): Iterator[InternalRow] = {
    val keys = new RowKeys(spec, seed, own.featureOrdinals)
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
      if (key != null) sample.add(added.getLong(1))
      next += 1
      joiner.join(row, added)
    }
  }

  private def withoutOrigin(scored: Iterator[InternalRow]): Iterator[InternalRow] =
    scored.map(UnsafeProjection.create(own.kept ++ produced, layout.kept ++ produced))

  /** Without a shuffle. Where a preview's limit could not come first, rows are taken in parts that double. */
  private def inPlace(partitions: Int)(partition: Int, rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val sample = new KeySample
    val keyed = withKeys(partition, partitions, rows, sample)
    val sizes = if (isPreview && spec.startsSmall) Iterator.iterate(FirstPart)(2 * _) else Iterator(Long.MaxValue)
    sizes.takeWhile(_ => keyed.hasNext).flatMap { size =>
      val part = Iterator.iterate(0L)(_ + 1).takeWhile(_ < size && keyed.hasNext).map(_ => keyed.next())
      val byKey = byPosition(1)(part)
      val filled = batches.fold(byKey)(_.within(byKey, byPosition(1)))
      withoutOrigin(byOrigin(score(filled, KeyRange.All, sample.values)))
    }
  }
}

private[sluice] object KeyedScoring {
  private val RowBits = 33
  private val FirstPart = 32L

  def partitionOf(origin: Long): Int = (origin >>> RowBits).toInt
  def rowOf(origin: Long): Long = origin & ((1L << RowBits) - 1)
}
