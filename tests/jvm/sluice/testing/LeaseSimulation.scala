package sluice.testing

import scala.collection.mutable
import scala.concurrent.duration._
import scala.util.Random

import sluice.internal.lease.{LeaseHolder, LeaseReport, LeaseTable, ServiceLimit, Share}

/** Executors that share a [[LeaseTable]] in simulated time. After every event, the sum of what they may have in flight,
  * by their own state and not the table's, must be within the limit.
  *
  * @param trouble
  *   the chance that a message is lost or is long on its way
  */
final class LeaseSimulation(limit: Share, seed: Int, trouble: Double = 0) {
  private val RequestTimeout = 5.seconds
  private val AskTimeout = 3.seconds

  val random = new Random(seed.toLong)
  private val table = new LeaseTable
  private val events = mutable.TreeMap.empty[(Long, Int), () => Unit]
  private val executors = mutable.Buffer.empty[Executor]
  private var scheduled = 0
  var now: FiniteDuration = Duration.Zero

  def add(wanted: Long = 1000): Executor = {
    executors += new Executor(executors.size.toString, Share(wanted, Share.Unlimited.rate))
    executors.last
  }

  def after(delay: FiniteDuration)(event: => Unit): Unit = {
    scheduled += 1
    events(((now + delay).toNanos, scheduled)) = () => event
  }

  def run(time: FiniteDuration): Unit = {
    val end = now + time
    while (events.headOption.exists(_._1._1 <= end.toNanos)) {
      val (key, event) = events.head
      events -= key
      now = key._1.nanos
      event()
      val sum = executors.foldLeft(Share.Zero)(_ + _.holding)
      assert(sum.min(limit) == sum, s"Seed $seed: $sum is held of $limit after ${now.toMillis} ms")
    }
    now = end
  }

  def upTo(longest: FiniteDuration): FiniteDuration = (random.nextDouble() * longest.toNanos).toLong.nanos

  private def travel(arrival: => Unit): Unit =
    if (random.nextDouble() >= trouble) after(upTo(2.millis))(arrival)
    else if (random.nextBoolean()) after(upTo(20.seconds))(arrival)

  final class Executor(name: String, var wanted: Share) {
    var isCutOff = false
    var requestTime: FiniteDuration = 50.millis
    var lastServed: FiniteDuration = now
    private var isAlive = true
    private var granted = Share.Zero
    private var grantEnds = Duration.Zero
    private var requestEnds = List.empty[FiniteDuration]
    private var reports, awaited = 0L

    def lease: Share = if (isAlive && now < grantEnds) granted else Share.Zero
    def holding: Share = if (isAlive) lease.max(Share(requestEnds.count(_ > now).toLong, 0)) else Share.Zero

    /** Spark may tell of the end a little before it, or long after. */
    def die(): Unit = {
      isCutOff = true
      after(upTo(LeaseTable.ExitTime)) { isAlive = false }
      after(upTo(if (trouble > 0) 3.seconds else 0.seconds))(table.removeExecutor(name, now))
    }

    private def report(): Unit = if (isAlive) {
      send()
      reports += 1
      awaited = reports
      val (asked, message) =
        (now, LeaseReport(LeaseHolder(name, 0), reports, ServiceLimit("", limit, RequestTimeout), holding, wanted))
      def answered(pause: FiniteDuration)(take: => Unit) = if (awaited == message.number) {
        awaited = 0
        take
        after(pause)(report())
      }
      after(AskTimeout)(answered(0.seconds)(()))
      travel(if (!isCutOff) {
        val grant = table.renew(message, now)
        travel(answered(grant.pause) {
          send()
          granted = grant.share
          grantEnds = asked + grant.term
          // The worst moment to start requests is the lease's last.
          if (grantEnds > now + 1.nano) after(grantEnds - now - 1.nano)(send())
        })
      })
    }

    private def send(): Unit = {
      requestEnds = requestEnds.filter(_ > now)
      val room = lease.slots.min(wanted.slots).min(50).toInt - requestEnds.size
      requestEnds ++= List.fill(room)(now + upTo(requestTime.min(RequestTimeout)))
      if (room > 0) lastServed = now
    }

    after(upTo(100.millis))(report())
  }
}
