package sluice.internal.routing

import java.util.{Comparator, PriorityQueue}

import sluice.SluiceException
import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics

/** A scorer or one of its fallbacks: the rows that wait for it, and the deployments that share them. */
private[routing] final class Step(
    deployments: Vector[FrameSpec],
    ordinals: Array[Int],
    hasFallback: Boolean,
    router: Step.Owner,
    metrics: Metrics
) extends Lane.Supply {
  private val waiting = new PriorityQueue[Ticket](Comparator.comparingLong[Ticket](_.index))

  /** The lanes that have waited in vain as the last resort, since the last answer. */
  private var exhausted = Set.empty[Lane]

  /** Of the rows that wait here. */
  var bytes = 0L

  val lanes: Vector[Lane] = deployments.map(new Lane(_, ordinals, this, metrics))

  def isDown: Boolean = lanes.forall(lane => lane.isDown && !lane.isOverQuota)

  def poll(): Boolean = {
    for (lane <- lanes if lane.isLastResort && isAnotherUp(lane)) lane.relieve()
    lanes.count(_.poll()) > 0
  }

  def hasRows(count: Int): Boolean = {
    while (waiting.size < count && router.supply()) ()
    waiting.size >= count
  }

  // The others need a row to find out that they work again.
  def hasRowForLastResort(lane: Lane, isIdle: Boolean): Boolean =
    !isAnotherUp(lane) && hasRows(if (lane.isDown && !isIdle) 2 else 1)

  def take(): Ticket = {
    val ticket = waiting.poll()
    bytes -= ticket.bytes
    ticket
  }

  def giveBack(ticket: Ticket): Unit = {
    bytes += ticket.bytes
    waiting.add(ticket)
    ()
  }

  def settle(lane: Lane, ticket: Ticket, outcome: Outcome): Unit = {
    if (outcome.error == null) exhausted = Set.empty
    val tried = ticket.tried + lane
    lanes.find(other => outcome.mayPass && !other.isDown && !tried(other)) match {
      case Some(other) =>
        ticket.last = outcome.after(ticket.last)
        ticket.tried = tried
        other.assigned.enqueue(ticket)
      case None => router.settle(ticket, outcome)
    }
  }

  def describe(ticket: Ticket): String = router.describe(ticket)

  def needsLastResort(lane: Lane): Boolean =
    !hasFallback && !exhausted(lane) && !isAnotherUp(lane) && !lanes.exists(_.isLastResort)

  def outlasts(lane: Lane, failure: SluiceException): Boolean = !lane.isLastResort || {
    exhausted += lane
    !failure.wouldRepeat && exhausted.size < lanes.size
  }

  def isAnotherUp(lane: Lane): Boolean = lanes.exists(other => (other ne lane) && !other.isDown)
}

private[routing] object Step {

  /** What a step asks of the router. */
  trait Owner {

    /** Moves one row on, which may bring it to this step. False if there is none to move. */
    def supply(): Boolean
    def settle(ticket: Ticket, outcome: Outcome): Unit
    def describe(ticket: Ticket): String
  }
}
