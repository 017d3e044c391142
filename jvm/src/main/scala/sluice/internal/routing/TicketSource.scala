package sluice.internal.routing

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

import sluice.internal.frame.{FrameSpec, RowNames}
import sluice.internal.rows.RowLayout

/** A task's rows, for a scorer without a cache. One with a cache also looks them up, and stores what comes. */
private[sluice] class TicketSource(rows: Iterator[InternalRow], layout: RowLayout, spec: FrameSpec) {
  private val condition = layout.conditionOrdinal
  private lazy val toUnsafe = UnsafeProjection.create(layout.input, layout.input)

  protected lazy val keptPart: UnsafeProjection = UnsafeProjection.create(layout.kept, layout.input)

  final def hasNext: Boolean = rows.hasNext

  final def next(): Ticket = {
    val row = rows.next() match {
      case unsafe: UnsafeRow => unsafe.copy()
      case other => toUnsafe(other).copy()
    }
    if (condition < 0 || row.getBoolean(condition)) ticketFor(row)
    else {
      val unneeded = new Ticket(row)
      unneeded.result = Outcome.Unneeded
      unneeded
    }
  }

  protected def ticketFor(row: UnsafeRow): Ticket = new Ticket(row)

  def describe(ticket: Ticket, index: Long): String = RowNames.describe(index, layout.idOf(keptPart(ticket.row), spec))

  /** Also for an answer that is not sure enough. */
  def onAnswer(ticket: Ticket, step: Int, answer: Outcome): Unit = ()

  /** No step has answered it. */
  def onError(ticket: Ticket): Unit = ()

  /** The good rows of other tasks that count with this one for `maxErrorRatio`. */
  def rowsBeside(ticket: Ticket): Long = 0

  /** After the last row. */
  def finish(): Unit = ()
}
