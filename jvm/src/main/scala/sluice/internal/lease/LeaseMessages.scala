package sluice.internal.lease

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, ObjectInputStream, ObjectOutputStream}

import scala.concurrent.duration.FiniteDuration

/** What a stream's options ask of the driver.
  *
  * @param requestTimeout
  *   how long a request may outlast the lease under which it was sent
  */
private[sluice] final case class ServiceLimit(service: String, limit: Share, requestTimeout: FiniteDuration) {
  def and(other: ServiceLimit): ServiceLimit =
    ServiceLimit(service, limit.min(other.limit), requestTimeout.max(other.requestTimeout))
}

/** One connection pool of one executor. */
private[sluice] final case class LeaseHolder(executor: String, pool: Long)

/** A holder's request for its next lease. It takes up no earlier answer after it has sent this.
  *
  * @param number
  *   grows with each report
  * @param holding
  *   the lease in force, or the requests in flight where those are more
  * @param wanted
  *   what it could use; no slots means that it is idle
  */
private[sluice] final case class LeaseReport(
    holder: LeaseHolder,
    number: Long,
    claim: ServiceLimit,
    holding: Share,
    wanted: Share
)

/** Replaces the holder's lease, until `term` after it made its report. It should report again after `pause`. */
private[sluice] final case class LeaseGrant(share: Share, term: FiniteDuration, pause: FiniteDuration)

/** Messages travel as bytes, since the threads of Spark's RPC may not see this jar's classes. */
private[sluice] object LeaseMessages {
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
