package sluice.internal.routing

import java.util.{Comparator, PriorityQueue}

import sluice.SluiceException
import sluice.internal.frame.FrameSpec
import sluice.internal.host.Metrics

/** A scorer or one of its fallbacks: the rows that wait for it, and the deployments that share them. */
private[routing] final class Step(
    deployments: Vector[FrameSpec],
    ordinals: Array[Int],
    isFallback: Boolean,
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

  /** A fallback would hide a wrong key or URL, and be paid for all of the table. */
  def keepsItsRows: Boolean = !isFallback && lanes.forall(_.seemsMistaken)

  /** Once every deployment has said so. */
  def mistake: Option[SluiceException] = {
    val mistakes = if (keepsItsRows) lanes.flatMap(_.mistake) else Nil
    val cure = "It has never accepted a request, so the fallback was not asked. Check its key and its URL."
    mistakes.headOption.filter(_ => mistakes.size == lanes.size).map(one => one.saying(s"${one.getMessage}\n$cure"))
  }

  def poll(): Boolean = {
    for (lane <- lanes if lane.isLastResort && (hasSubstitute(lane) || isFallback && !lane.isDown)) lane.relieve()
    lanes.count(_.poll()) > 0
  }

  /** For when the task can do nothing but wait for them. */
  def recallProbes(): Unit = lanes.filter(hasSubstitute).foreach(_.recallProbe())

  def hasRows(count: Int): Boolean = {
    while (waiting.size < count && router.supply()) ()
    waiting.size >= count
  }

  // The others need a row to find out that they work again. A fallback's holds no row that an earlier step is owed.
  def hasRowForLastResort(lane: Lane, isIdle: Boolean): Boolean = {
    val count = if (lane.isDown && !isIdle) 2 else 1
    !hasSubstitute(lane) && (if (isFallback) waiting.size >= count else hasRows(count))
  }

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

  def handBack(tickets: Seq[Ticket]): Unit = {
    tickets.foreach(giveBack)
    if (isFallback && isDown) {
      val (owed, own) = Vector.fill(waiting.size)(take()).partition(_.passedOver.nonEmpty)
      own.foreach(giveBack)
      owed.foreach(router.takeBack)
    }
  }

  def settle(lane: Lane, ticket: Ticket, outcome: Outcome): Unit = {
    if (outcome.error == null) exhausted = Set.empty
    val tried = ticket.tried + lane
    lanes.find(other => outcome.isWorthAnotherTry && !other.isDown && !tried(other)) match {
      case Some(other) =>
        ticket.last = outcome.after(ticket.last)
        ticket.tried = tried
        other.assigned.enqueue(ticket)
      case None if outcome.isWorthAnotherTry && lane.isDown && ticket.passedOver.nonEmpty => router.takeBack(ticket)
      case None => router.settle(ticket, outcome)
    }
  }

  def describe(ticket: Ticket): String = router.describe(ticket)

  def allLanes: Vector[Lane] = router.allLanes

  def needsLastResort(lane: Lane): Boolean = !hasSubstitute(lane) && !exhausted(lane) &&
    !lanes.exists(_.isLastResort) && (!isFallback || lane.isDown && waiting.peek.passedOver.isEmpty)

  def outlasts(lane: Lane, failure: SluiceException): Boolean = !lane.isLastResort || {
    exhausted += lane
    !failure.wouldRepeat && exhausted.size < lanes.size
  }

  def isAnotherUp(lane: Lane): Boolean = lanes.exists(other => (other ne lane) && !other.isDown)

  private def hasSubstitute(lane: Lane) = isAnotherUp(lane) || router.isFallbackUp
}

private[routing] object Step {

  /** What a step asks of the router. */
  private[routing] trait Owner {

    /** Moves one row on, which may bring it to this step. False if there is none to move. */
    def supply(): Boolean
    def settle(ticket: Ticket, outcome: Outcome): Unit

    /** Returns a row to the step that it has passed over. */
    def takeBack(ticket: Ticket): Unit

    /** Whether any later step is. */
    def isFallbackUp: Boolean
    def allLanes: Vector[Lane]
    def describe(ticket: Ticket): String
  }
}
