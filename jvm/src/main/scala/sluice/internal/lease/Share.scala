package sluice.internal.lease

/** A limit on a service, or a part of one.
  *
  * @param slots
  *   requests in flight
  * @param rate
  *   millionths of a request a second, so that shares add up exactly
  */
private[sluice] final case class Share(slots: Long, rate: Long) {
  def isUsable: Boolean = slots > 0 && rate > 0
  def perSecond: Double = rate.toDouble / Share.OnePerSecond

  def +(other: Share): Share = Share(slots + other.slots, rate + other.rate)
  def -(other: Share): Share = Share(slots - other.slots, rate - other.rate)
  def min(other: Share): Share = Share(slots.min(other.slots), rate.min(other.rate))
  def max(other: Share): Share = Share(slots.max(other.slots), rate.max(other.rate))
}

private[sluice] object Share {
  val OnePerSecond = 1000000L
  val Zero: Share = Share(0, 0)

  /** More than can be used, so that a limit which is not set needs no case of its own. */
  val Unlimited: Share = Share(Int.MaxValue.toLong, 1000000000L * OnePerSecond)

  def rateOf(perSecond: Double): Long = math.round(perSecond * OnePerSecond)
}
