package sluice.internal.lease

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, ObjectInputStream, ObjectOutputStream}

import scala.concurrent.duration.FiniteDuration

/** What a stream's options ask of the driver.
  *
  * @param requestTimeout
  *   how long a request may outlast the lease under which it was sent
  */
private[sluice] final case class ServiceLimit(
    service: String,
    limit: Share,
    requestTimeout: FiniteDuration,
    tokensPerSecond: Option[Double] = None
) {
  def and(other: ServiceLimit): ServiceLimit =
    ServiceLimit(
      service,
      limit.min(other.limit),
      requestTimeout.max(other.requestTimeout),
      (tokensPerSecond ++ other.tokensPerSecond).reduceOption(_ min _)
    )
}

/** @param id
  *   names the scorer
  */
private[sluice] final case class BudgetLimit(
    id: String,
    requests: Option[Long],
    tokens: Option[Long],
    cost: Option[Double] = None
)

/** As `wire.Spending`. */
private[sluice] final case class Spending(spent: Double, reserve: Double, leastLeft: Double)

/** As `wire.BudgetUse`. */
private[sluice] final case class BudgetUse(
    limit: BudgetLimit,
    requests: Long,
    inFlight: Long,
    waiting: Long,
    tokens: Spending,
    cost: Spending
)

/** A part of a budget that is taken whole or not at all, as a provider's batch does. */
private[sluice] final case class Lump(
    limit: BudgetLimit,
    name: String,
    requests: Long,
    tokens: Double,
    cost: Double,
    kind: Lump.Kind
)

private[sluice] object Lump {
  sealed trait Kind

  /** Only asks whether it fits. */
  case object Check extends Kind

  case object Reserve extends Kind

  /** Replaces what was reserved under this name, if anything was. */
  case object Bill extends Kind
}

/** As `wire.BudgetGrant`. */
private[sluice] final case class BudgetGrant(
    id: String,
    requests: Long,
    tokens: Double,
    cost: Double,
    refusal: Option[String]
)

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
  * @param lump
  *   a report with one asks for nothing else
  */
private[sluice] final case class LeaseReport(
    holder: LeaseHolder,
    number: Long,
    claim: ServiceLimit,
    holding: Share,
    wanted: Share,
    budgets: Array[BudgetUse] = Array.empty,
    lump: Option[Lump] = None
)

/** Replaces the holder's lease, until `term` after it made its report. It should report again after `pause`. */
private[sluice] final case class LeaseGrant(
    share: Share,
    term: FiniteDuration,
    pause: FiniteDuration,
    tokensPerSecond: Option[Double] = None,
    budgets: Array[BudgetGrant] = Array.empty
)

/** Messages travel as bytes, since the threads of Spark's RPC may not see this jar's classes. For the same reason
  * they hold arrays: a Scala collection would have its items loaded by the Scala library's class loader.
  */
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
