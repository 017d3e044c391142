package sluice.internal.routing

import scala.collection.mutable
import scala.concurrent.duration._

import org.apache.spark.unsafe.types.UTF8String

import sluice.SluiceException
import sluice.internal.columns.{BatchWriter, Details, ScoredBatch}
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Log, Metric, Metrics, TunedSetting}
import sluice.internal.rows.{FeatureWriter, ResultWriter}
import sluice.internal.stream.{Feed, Pump}

/** One task's stream to one deployment. It takes rows from its step as fast as the deployment answers them.
  *
  * The stream fails early in an outage, and the lane is then down. It opens another stream now and then, which gets one
  * request, until one is answered.
  */
private[routing] final class Lane(own: FrameSpec, ordinals: Array[Int], step: Lane.Supply, metrics: Metrics) {
  import Lane._

  private val spec = own.keepingAll
  private val name = UTF8String.fromString(spec.deployment)
  private lazy val writers = FeatureWriter.all(spec, ordinals.take(spec.features.size))
  private lazy val results = new ResultWriter(spec)
  private lazy val detailsType = spec.detailsType

  private var pump: Pump[Block] = _
  private val open = mutable.Set.empty[Block]
  private var rest: Deadline = Deadline.now
  private var hasWarned, hasPeer = false
  private var cause = ""
  private var refusal = Option.empty[SluiceException]
  private var counted: WithoutRows = _
  private var hadAnswered, isRefusalOwn = false
  private val history = new AnswerHistory(own.settings.scorerId + own.settings.deployment)

  /** Rows that another deployment has failed, and that only this one may take. */
  val assigned: mutable.Queue[Ticket] = mutable.Queue.empty

  var isDown = false

  /** It went down without waiting for its quota, so that is no reason to take the fallback. */
  var isOverQuota = false

  /** Nothing could take its rows when its stream opened, so that waits out an outage as any scorer does. */
  var isLastResort = false

  def outage: Option[String] = Some(s"$name: $cause").filter(_ => isDown)

  /** It is down for a key or a URL that had never worked when its stream opened. A later answer to another task shows
    * that the refusal is over, and not that there is an outage.
    */
  def seemsMistaken: Boolean = isDown && refusal.nonEmpty

  /** Only for a reply to its own request, since a stream also fails for what an earlier query has met. */
  def mistake: Option[SluiceException] = refusal.filter(_ => isRefusalOwn && !history.hasAnswered).map(explained)

  def stream: Option[Long] = Option(pump).map(_.stream)

  /** Sends and receives what it can without waiting. True if anything has come back. */
  def poll(): Boolean = {
    val opens = pump == null && rest.isOverdue() && hasRow
    val batch =
      try {
        if (opens) start()
        if (pump == null) null else pump.poll()
      } catch {
        // The feed runs inside the pump, and throws what Spark's iterator or the router does.
        case failure: SluiceException if pump == null || pump.causeOfFailure.nonEmpty =>
          if (EndsTheJob(failure.kind) || !step.outlasts(this, failure)) throw explained(failure)
          goDown(failure)
          return true
      }
    if (batch != null) receive(batch)
    batch != null
  }

  /** Once another deployment works again. A last resort that works as well first finishes what it has. */
  def relieve(): Unit = if (isLastResort && (isDown || open.isEmpty)) close()

  /** A server that has gone silent would hold the row until `requestTimeout`. */
  def recallProbe(): Unit = if (isDown && !isLastResort && open.exists(_.sent + ProbePatience < Deadline.now)) {
    rest = Rest.fromNow
    close()
  }

  /** Gives the step its rows back. */
  def close(): Unit = {
    if (pump != null) pump.close()
    pump = null
    isLastResort = false
    step.handBack(open.toVector.flatMap(_.tickets) ++ assigned)
    open.clear()
    assigned.clear()
  }

  private def explained(failure: SluiceException) = {
    val needsKey = failure.status.exists(Set(401, 403)) && own.settings.deployment.nonEmpty
    val advice = Seq("On another host or port, it inherits no credentials.").filter(_ => needsKey)
    val others = step.allLanes.filter(_ ne this).flatMap(_.outage).map("Also down is " + _)
    failure.saying((s"$name: ${failure.getMessage}" +: (advice ++ others)).mkString("\n"))
  }

  // Where rows fill the URL, a 404 may only say that a record is missing.
  private def showsMistake(status: Int) =
    Set(401, 403, 405)(status) || status == 404 && !own.settings.urls.exists(_.display.contains('{'))

  private def goDown(failure: SluiceException): Unit = {
    cause = Option(pump).flatMap(_.causeOfFailure).getOrElse(failure.getMessage)
    refusal = Some(failure).filter(_.status.exists(showsMistake) && !hadAnswered)
    // A stream that does not open was refused a token.
    isRefusalOwn = pump == null || failure.status.exists(counted.statuses)
    isOverQuota = hasPeer && failure.status.contains(429)
    if (!hasWarned && !isOverQuota)
      Log.warn(s"The deployment ${spec.deployment} is out of use until it answers: $cause")
    hasWarned ||= !isOverQuota
    isDown = true
    rest = Rest.fromNow
    close()
  }

  private def start(): Unit = {
    hasPeer = step.isAnotherUp(this)
    isLastResort = step.needsLastResort(this)
    // A scorer's mistakes show soonest where bad rows are not kept.
    val keeps = !isLastResort || own.settings.keepsFailedRows
    val plan =
      spec.plan.copy(ordered = false, startsSmall = false, keepFailedRows = keeps, hasSubstitute = !isLastResort)
    hadAnswered = history.hasAnswered
    counted = new WithoutRows(metrics)
    pump = new Pump(plan.copy(hasPeer = hasPeer), feed, counted)
  }

  private def hasRow: Boolean =
    if (assigned.nonEmpty) true
    else if (isLastResort) step.hasRowForLastResort(this, isIdle = open.isEmpty)
    else (!isDown || open.isEmpty) && step.hasRows(1)

  private object feed extends Feed[Block] {
    def hasNext: Boolean = true
    override def isWaiting: Boolean = !hasRow

    def fill(batch: BatchWriter): Block = {
      val block = new Block
      var hasRoom = true
      while (hasRoom) {
        val ticket = if (assigned.nonEmpty) assigned.dequeue() else step.take()
        block.tickets += ticket
        FeatureWriter.writeRow(writers, ticket.row, batch)
        hasRoom = batch.endRows(1, ticket.bytes) && hasRow
      }
      open += block
      block
    }

    def describe(block: Block, row: Int): String = step.describe(block.tickets(row))
  }

  private def receive(batch: ScoredBatch[Block]): Unit = {
    open -= batch.kept
    if ((0 until batch.rows).exists(row => batch.hasScore(row))) {
      isDown = false
      hadAnswered = true
      history.noteAnswer()
    }
    for (row <- 0 until batch.rows) step.settle(this, batch.kept.tickets(row), outcomeOf(batch, row))
  }

  private def outcomeOf(batch: ScoredBatch[Block], row: Int): Outcome = {
    val result = results.write(batch, row).copy()
    val members = result.getStruct(2, detailsType.size).toSeq(detailsType)
    val details = members.indices.filter(members(_) != null).map(i => i -> members(i)).toMap ++
      Map(Details.Deployment -> name) ++ Some(Details.Cached -> false).filter(_ => spec.needsKeys)
    Outcome(result.get(0, spec.output.written), batch.error(row), details, result.getSizeInBytes, batch.mayPass(row))
  }
}

private[routing] object Lane {
  private val Rest = 1.second
  private val ProbePatience = 2.seconds
  private val EndsTheJob = Set("budget", "closed", "configuration", "internal")

  /** What a lane asks of its step. */
  private[routing] trait Supply {
    def hasRows(count: Int): Boolean
    def hasRowForLastResort(lane: Lane, isIdle: Boolean): Boolean
    def take(): Ticket
    def handBack(tickets: Seq[Ticket]): Unit
    def settle(lane: Lane, ticket: Ticket, outcome: Outcome): Unit
    def describe(ticket: Ticket): String
    def needsLastResort(lane: Lane): Boolean
    def isAnotherUp(lane: Lane): Boolean

    /** Of all steps. */
    def allLanes: Vector[Lane]

    /** Whether the task goes on after this failure of the lane's stream. */
    def outlasts(lane: Lane, failure: SluiceException): Boolean
  }

  private final class Block {
    val sent: Deadline = Deadline.now
    val tickets: mutable.ArrayBuffer[Ticket] = mutable.ArrayBuffer.empty
  }

  /** A row may pass several lanes, and they run side by side, so the router counts these. */
  private final class WithoutRows(all: Metrics) extends Metrics {
    private val dropped = Set(Metric.Rows, Metric.FailedRows, Metric.StreamTime)
    val statuses: mutable.Set[Int] = mutable.Set.empty

    def add(metric: Metric, amount: Long): Unit = if (!dropped(metric)) all.add(metric, amount)
    override def addStatus(status: Int, count: Long): Unit = {
      statuses += status
      all.addStatus(status, count)
    }
    override def observe(setting: TunedSetting, mean: Double, rows: Long): Unit = all.observe(setting, mean, rows)
  }
}
