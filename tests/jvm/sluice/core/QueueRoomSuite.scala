package sluice.core

import scala.concurrent.duration._
import scala.util.Random

import sluice.internal.batch.QueueRoom
import sluice.internal.batch.QueueRoom.Refused

/** On simulated time. */
class QueueRoomSuite extends munit.FunSuite {

  /** Gives the time at which all tokens are queued, and the numbers of batches and of refusals.
    *
    * @param perGuess
    *   the tokens that the provider counts for each that Sluice guesses
    */
  private def submit(tokens: Double, limit: Long, isStated: Boolean, perGuess: Double, fullUntil: FiniteDuration) = {
    val queue = new QueueRoom
    var (now, left, batches, refusals) = (Duration.Zero, tokens, 0, 0)
    var running = List.empty[(FiniteDuration, Double)]
    while (left > 0 && !queue.isHopeless(now)) {
      if (running.exists(_._1 <= now)) queue.onEnded(now)
      running = running.filter(_._1 > now)
      for (room <- queue.room(now, 0, running.map(_._2).sum); size = room.min(left).max(RowTokens))
        if (now >= fullUntil && perGuess * (size + running.map(_._2).sum) <= limit) {
          running ::= (now + 1.hour) -> size
          left -= size
          batches += 1
          queue.onAccepted()
        } else {
          val words = if (isStated) s"Limit: ${"%,d".formatLocal(java.util.Locale.ROOT, limit)} enqueued tokens" else ""
          queue.onFull(Refused((size / RowTokens).toInt, size, words), running.isEmpty, now)
          refusals += 1
        }
      now += 10.seconds
    }
    (if (left > 0) None else Some(now), batches, refusals)
  }

  private val RowTokens = 500.0

  test("a stated limit draws one refusal, and the queue is kept full") {
    val (time, batches, refusals) = submit(9e6, 900000, isStated = true, perGuess = 1, Duration.Zero)
    assertEquals((batches, refusals), (12, 1))
    assert(time.get < 11.5.hours, time)
  }

  test("whatever the limit and however wrong the guess, all is queued within three times the least time") {
    val random = new Random(1)
    for (_ <- 1 to 200) {
      val (limit, queues, perGuess) = (90000L << random.nextInt(10), 5 + random.nextInt(20), 0.7 + random.nextDouble())
      val (time, _, refusals) = submit(queues * limit / perGuess, limit, random.nextBoolean(), perGuess, Duration.Zero)
      assert(time.get < (3 * queues).hours && refusals < 15 * queues, (limit, queues, perGuess, time, refusals))
    }
  }

  test("a queue that others fill is tried less and less often, and given up after two days") {
    val (time, batches, _) = submit(1e6, 9000000, isStated = true, perGuess = 1, fullUntil = 10.hours)
    assert(time.get < 12.hours && batches < 40, (time, batches))
    val (never, _, refusals) = submit(1e6, 9000000, isStated = true, perGuess = 1, fullUntil = 100.days)
    assertEquals(never, None)
    assert(refusals < 60, refusals)
  }

  test("no more batches await the provider's verdict than it has accepted in a row") {
    val queue = new QueueRoom
    def mostUndecided = Iterator.from(0).indexWhere(queue.room(1.day, _, 0).isEmpty)
    assertEquals(mostUndecided, 1)
    (1 to 3).foreach(_ => queue.onAccepted())
    assertEquals(mostUndecided, 3)
    queue.onFull(Refused(10, 5000, ""), isAlone = false, Duration.Zero)
    assertEquals(mostUndecided, 1)
  }

  test("a batch is looked at about 200 times in a day") {
    val times = Iterator.iterate(Duration.Zero)(time => time + QueueRoom.pollPause(time)).takeWhile(_ < 1.day).toVector
    assertEquals(times.take(7).map(_.toSeconds), Vector(0L, 5L, 10L, 20L, 40L, 80L, 140L))
    assert(times.size < 210, times.size)
  }
}
