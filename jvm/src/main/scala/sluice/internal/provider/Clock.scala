package sluice.internal.provider

import scala.concurrent.duration._

import sluice.internal.host.Host

/** Counts only the time that it has slept, so a slow upload brings no poll and no deadline nearer. */
private[internal] final class Clock {
  private val SliceMillis = 200L

  // Tests wait out a provider's hours by this.
  private val speed = java.lang.Long.getLong("sluice.clockSpeed", 1L).longValue
  private var slept = Duration.Zero

  def now: FiniteDuration = slept

  def sleep(time: FiniteDuration): Unit = {
    val end = (time / speed).fromNow
    do {
      if (Host.current.currentTask.isKilled) throw new InterruptedException("Scoring was cancelled.")
      Thread.sleep(end.timeLeft.toMillis.min(SliceMillis).max(0))
    } while (end.timeLeft.toMillis > 0)
    slept += time.max(Duration.Zero)
  }
}
