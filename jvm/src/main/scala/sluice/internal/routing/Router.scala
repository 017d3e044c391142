package sluice.internal.routing

import java.util.ArrayDeque

import sluice.internal.Native
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Host, Metric, Metrics}
import sluice.internal.options.FlowOptions

/** Leads each row through a scorer's steps until one answers it, and gives the rows back in their order.
  *
  * A row moves only when a deployment has room for it. So an outage sends the fallback no more rows than that takes
  * while it lasts, and the first step gets all the others. It also gets back those that a fallback was down for.
  */
private[routing] final class Router(source: TicketSource, spec: FrameSpec, ordinals: Array[Int], metrics: Metrics)
    extends Iterator[Ticket] {
  import Router._

  private val mostBytes = spec.settings(FlowOptions.maxMemory) / ShareOfMemory
  private val window = new ArrayDeque[Ticket]
  private var doneBytes, read, emitted = 0L
  private var isOpen = true

  private val steps: Vector[Step] = spec.steps.indices.toVector.map { i =>
    val owner = new Step.Owner {
      def supply(): Boolean = if (i == 0) mayRead && readOne() else passOver(i - 1)
      def settle(ticket: Ticket, outcome: Outcome): Unit = Router.this.settle(ticket, i, outcome)
      def takeBack(ticket: Ticket): Unit = {
        val owed = steps(ticket.passedOver.get)
        ticket.passedOver = None
        owed.giveBack(ticket)
      }
      def isFallbackUp: Boolean = steps.drop(i + 1).exists(!_.isDown)
      def allLanes: Vector[Lane] = lanes
      def describe(ticket: Ticket): String = source.describe(ticket, ticket.index)
    }
    new Step(spec.deploymentsOf(i), ordinals, isFallback = i > 0, owner, metrics)
  }
  private val lanes: Vector[Lane] = steps.flatMap(_.lanes)

  def hasNext: Boolean = {
    while ((!window.isEmpty || readOne()) && !window.peek.isDone)
      if (steps.count(_.poll()) == 0 && !window.peek.isDone) await()
    if (window.isEmpty) lanes.foreach(_.close())
    !window.isEmpty
  }

  def next(): Ticket = {
    val ticket = if (hasNext) window.poll() else Iterator.empty.next()
    doneBytes -= ticket.bytes
    emitted += 1
    if (ticket.original != null) ticket.result = ticket.original.result.repeated
    ticket
  }

  // The engine counts the rows that it has been given.
  private def mayRead: Boolean = doneBytes + steps.map(_.bytes).sum < mostBytes &&
    (!spec.startsSmall || window.size < emitted.max(FirstRowsAhead))

  private def readOne(): Boolean = {
    isOpen = isOpen && source.hasNext
    if (isOpen) {
      val ticket = source.next()
      ticket.index = read
      read += 1
      window.add(ticket)
      if (ticket.isDone) doneBytes += ticket.bytes else moveOn(ticket, 0)
    }
    isOpen
  }

  private def passOver(step: Int): Boolean = steps(step).isDown && steps(step).hasRows(1) && {
    steps(step).mistake.foreach(throw _)
    !steps(step).keepsItsRows && {
      val ticket = steps(step).take()
      ticket.passedOver = ticket.passedOver.orElse(Some(step))
      moveOn(ticket, step + 1)
      true
    }
  }

  private def settle(ticket: Ticket, step: Int, outcome: Outcome): Unit = {
    ticket.passedOver = None
    if (outcome.error == null) source.onAnswer(ticket, step, outcome)
    ticket.last = outcome.judged(spec.minConfidenceOf(step)).after(ticket.last)
    if (ticket.last.error == null) finish(ticket) else moveOn(ticket, step + 1)
  }

  /** A step whose answer the cache has is not asked again. That answer was not sure enough, or the row would be done. */
  private def moveOn(ticket: Ticket, step: Int): Unit =
    if (step == steps.size) finish(ticket)
    else
      ticket.stored.get(step).fold(steps(step).giveBack(ticket)) { unsure =>
        ticket.last = unsure.after(ticket.last)
        moveOn(ticket, step + 1)
      }

  private def finish(ticket: Ticket): Unit = {
    ticket.result = ticket.last
    doneBytes += ticket.bytes
    if (ticket.result.error != null) {
      if (!spec.settings.keepsFailedRows) throw BadRows.failure(source.describe(ticket, ticket.index), ticket.result)
      source.onError(ticket)
    }
  }

  private def await(): Unit = {
    if (Host.current.currentTask.isKilled || Thread.currentThread.isInterrupted)
      throw new InterruptedException("Scoring was cancelled.")
    if (!isOpen || !mayRead) steps.foreach(_.recallProbes())
    val start = System.nanoTime()
    Native.awaitAny(lanes.flatMap(_.stream).toArray, WaitSliceMillis)
    metrics.add(Metric.WaitTime, System.nanoTime() - start)
  }
}

private object Router {

  /** Of `maxMemory`, what one task may hold of rows that are in no stream. */
  private val ShareOfMemory = 8
  private val FirstRowsAhead = 8L
  private val WaitSliceMillis = 100
}
