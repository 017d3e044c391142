package sluice.internal.lease

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, ObjectInputStream, ObjectOutputStream}

import scala.concurrent.duration.FiniteDuration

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

/** What a stream's options ask of the driver.
  *
  * @param requestTimeout
  *   how long a request may outlast the lease under which it was sent
  */
private[sluice] final case class Claim(service: String, limit: Share, requestTimeout: FiniteDuration) {
  def and(other: Claim): Claim = Claim(service, limit.min(other.limit), requestTimeout.max(other.requestTimeout))
}

/** One connection pool of one executor. */
private[sluice] final case class Holder(executor: String, pool: Long)

/** A holder's request for its next lease. It takes up no earlier answer after it has sent this.
  *
  * @param number
  *   grows with each report
  * @param holding
  *   the lease in force, or the requests in flight where those are more
  * @param wanted
  *   what it could use; no slots means that it is idle
  */
private[sluice] final case class Report(holder: Holder, number: Long, claim: Claim, holding: Share, wanted: Share)

/** Replaces the holder's lease, until `term` after it made its report. It should report again after `pause`. */
private[sluice] final case class Grant(share: Share, term: FiniteDuration, pause: FiniteDuration)

/** Messages travel as bytes, since the threads of Spark's RPC may not see this jar's classes. */
private[sluice] object Messages {
  def pack(message: Serializable): Array[Byte] = {
    val bytes = new ByteArrayOutputStream
    val out = new ObjectOutputStream(bytes)
    out.writeObject(message)
    out.close()
    bytes.toByteArray
  }

  def unpack[T](bytes: Any): T =
    new ObjectInputStream(new ByteArrayInputStream(bytes.asInstanceOf[Array[Byte]])).readObject().asInstanceOf[T]
}
