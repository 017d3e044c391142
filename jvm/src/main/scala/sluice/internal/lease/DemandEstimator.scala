package sluice.internal.lease

import scala.concurrent.duration._

/** Turns samples of a pool into the share that it could use: the most of the last moments, so that neither the gap
  * between two tasks nor that between two batches costs it its lease.
  */
private[sluice] final class DemandEstimator {
  private val Memory = 500.millis
  private var recent = List.empty[(FiniteDuration, Share)]

  /** Lets a new stream ask for a lease while it still reads its first batch. */
  def expectWork(now: FiniteDuration): Unit = recent ::= now -> Share(1, Share.OnePerSecond)

  /** @param calls
    *   waiting or in flight
    * @param sent
    *   since the last sample
    */
  def wanted(calls: Long, inFlight: Long, sent: Long, now: FiniteDuration): Share = {
    val elapsed = recent.headOption.fold(Memory)(now - _._1).max(1.milli)
    val rate = if (calls > inFlight) Share.Unlimited.rate else Share.rateOf(2 * sent * (1.second / elapsed))
    recent = (now -> Share(calls.max(sent.min(1)), rate)) :: recent.filter(_._1 > now - Memory)
    recent.map(_._2).reduce(_ max _)
  }
}
