package sluice.internal.keyed

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, UnsafeProjection}
import org.apache.spark.sql.types.StructType

import sluice.ScoreError
import sluice.internal.cache.{Cache, KeyRange, Position}
import sluice.internal.frame.{Estimator, FrameSpec}
import sluice.internal.host.Metrics
import sluice.internal.routing.{Outcome, RoutedRows, Ticket}
import sluice.internal.rows.RowLayout

/** Leads the sample of `estimate` through a scorer's steps, as a job would, and stores its answers. */
private[keyed] final class RoutedSample(schema: StructType, own: FrameSpec, cache: Option[Cache])
    extends Estimator.Sampler[InternalRow]
    with Serializable {
  private val spec = own.keepingAll

  def apply(sample: Vector[Estimator.Sent[InternalRow]], metrics: Metrics): Vector[(ScoreError, Estimator.Used)] = {
    val columns = schema.map(field => AttributeReference(field.name, field.dataType)())
    val layout = RowLayout(columns, features = columns, condition = None, kept = Nil)
    val order = sample.indices.sortBy(i => Option(sample(i)._2).fold(0L)(Position.of))
    val (keys, toUnsafe) = (order.iterator.map(sample(_)._2), UnsafeProjection.create(schema))
    val stored = cache.map(new StoredSteps(_, spec, KeyRange.All, Array.emptyLongArray))
    val rows = order.iterator.map(i => toUnsafe(sample(i)._1))
    val source = new KeyedTickets(rows, layout, spec, _ => keys.next(), stored) {
      override def describe(ticket: Ticket, index: Long): String = "a row of the sample"
      override def rowsBeside(ticket: Ticket): Long = 0
    }
    val found =
      new RoutedRows(source, layout, spec, metrics).map(row => Outcome.errorIn(row, 1) -> usedBy(row)).toVector
    order.zip(found).sortBy(_._1).map(_._2).toVector
  }

  private def usedBy(row: InternalRow): Estimator.Used =
    row
      .getStruct(2, spec.detailsType.size)
      .toSeq(spec.detailsType)
      .zipWithIndex
      .collect { case (amount: Number, member) =>
        member -> amount.doubleValue
      }
      .toMap
      .withDefaultValue(0.0)
}
