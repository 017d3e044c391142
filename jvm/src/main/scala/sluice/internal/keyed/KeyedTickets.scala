package sluice.internal.keyed

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.frame.{FrameSpec, RowNames}
import sluice.internal.options.CacheOptions
import sluice.internal.routing.{Outcome, Ticket, TicketSource}
import sluice.internal.rows.RowLayout

/** The rows of a routed scorer in the order of their keys. Only an input's first row is looked up or sent.
  *
  * @param keyOf
  *   gives null for a row that a null feature will keep from the model
  */
private[keyed] class KeyedTickets(
    sorted: Iterator[InternalRow],
    layout: RowLayout,
    spec: FrameSpec,
    keyOf: UnsafeRow => Array[Byte],
    stored: Option[StoredSteps]
) extends TicketSource(sorted, layout, spec) {
  private lazy val nulls = new NullRowWeights(layout, spec)
  private var last = new Ticket(null)

  override protected def ticketFor(row: UnsafeRow): Ticket = {
    val ticket = new Ticket(row, keyOf(row))
    if (ticket.key == null) { if (CacheOptions.sendsNothing(spec.settings)) ticket.result = Outcome.Missing }
    else if (!Arrays.equals(ticket.key, last.key)) {
      stored.foreach(_.lookUp(ticket))
      last = ticket
    } else if (last.result eq Outcome.Missing) ticket.result = Outcome.Missing
    else ticket.original = last
    ticket
  }

  override def describe(ticket: Ticket, index: Long): String = {
    val kept = keptPart(ticket.row)
    val origin = kept.getLong(0)
    RowNames.describe(KeyedScoring.rowOf(origin), layout.idOf(kept, spec), KeyedScoring.partitionOf(origin))
  }

  override def onAnswer(ticket: Ticket, step: Int, answer: Outcome): Unit =
    if (ticket.key != null) stored.foreach(_.addAnswer(ticket.key, step, answer))

  override def onError(ticket: Ticket): Unit =
    if (ticket.key != null) stored.foreach(_.addError(ticket.key, ticket.result))

  override def rowsBeside(ticket: Ticket): Long = if (ticket.key == null) nulls.rowsBeside(ticket.row) else 0

  override def finish(): Unit = stored.foreach(_.finish())
}
