package sluice.internal.lease

import java.nio.ByteBuffer
import java.util.concurrent.{Semaphore, TimeUnit}

import scala.collection.mutable
import scala.concurrent.duration._
import scala.util.control.NonFatal

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.{wire, Native}
import sluice.internal.host.Log

/** An executor's half of the job limits. Its thread reports each limited pool to the driver, and hands the answer to
  * the engine. The engine ends a lease by itself, so nothing depends on this thread being on time.
  */
private[sluice] final class LeaseClient(executor: String, askDriver: LeaseReport => LeaseGrant) extends AutoCloseable {
  private val RetryPause = 1.second

  private final class Pool(val id: Long, var claim: ServiceLimit) {
    val streams = mutable.LongMap.empty[ServiceLimit]
    val budgets = mutable.Map.empty[String, BudgetLimit]
    val demand = new DemandEstimator
  }

  private val pools = mutable.LongMap.empty[Pool]
  private val newPools = new Semaphore(0)
  private var reports = 0L
  @volatile private var closed = false

  // Only while there are pools, or it would keep a session's classes for ever.
  private var thread = Option.empty[Thread]

  def add(stream: Long, claim: ServiceLimit, budget: Option[BudgetLimit]): Unit = synchronized {
    val id = Native.serviceOf(stream)
    if (closed) Native.cancel(stream)
    if (!pools.contains(id)) newPools.release()
    val pool = pools.getOrElseUpdate(id, new Pool(id, claim))
    pool.streams(stream) = claim
    pool.budgets ++= budget.map(limit => limit.id -> limit)
    pool.demand.expectWork(now)
    if (thread.isEmpty) {
      val started = new Thread(() => while (goesOn) serve(), "sluice-leases")
      started.setDaemon(true)
      started.start()
      thread = Some(started)
    }
  }

  /** Gives why the budget does not hold it, if it does not. */
  def ask(claim: ServiceLimit, lump: Lump): Option[String] =
    askDriver(
      LeaseReport(LeaseHolder(executor, 0), 0, claim, Share.Zero, Share.Zero, lump = Some(lump))
    ).budgets.head.refusal

  /** Call it before the stream is freed. */
  def remove(stream: Long): Unit = synchronized(pools.values.foreach(_.streams -= stream))

  /** Ends the limited streams, which would wait for a lease for ever. */
  def close(): Unit = synchronized {
    closed = true
    pools.values.foreach { pool =>
      pool.streams.keys.foreach(Native.cancel)
      Native.lease(pool.id, encode(LeaseGrant(Share.Zero, Duration.Zero, Duration.Zero)))
    }
    thread.foreach(_.interrupt())
  }

  private def goesOn: Boolean = synchronized {
    if (closed || pools.isEmpty) thread = None
    thread.isDefined
  }

  private def serve(): Unit =
    try {
      newPools.tryAcquire(synchronized(pools.values.toList).map(renew).min.toMillis, TimeUnit.MILLISECONDS)
      newPools.drainPermits()
      ()
    } catch {
      // Spark halts the executor for whatever escapes a thread.
      case _: InterruptedException | _: OutOfMemoryError => ()
    }

  /** @return the time until the next report */
  private def renew(pool: Pool): FiniteDuration =
    try {
      val report = reportOn(pool, wire.LeaseUse.getRootAsLeaseUse(ByteBuffer.wrap(Native.leaseUse(pool.id))))
      val grant = askDriver(report)
      synchronized {
        if (!closed) Native.lease(pool.id, encode(grant))
        if (pool.streams.isEmpty && report.holding.max(report.wanted) == Share.Zero) pools -= pool.id
      }
      grant.pause
    } catch {
      case NonFatal(failure) =>
        if (!closed) Log.warn(s"Could not renew the lease on ${pool.claim.service}, and will try again: $failure")
        RetryPause
    }

  private def reportOn(pool: Pool, use: wire.LeaseUse): LeaseReport = synchronized {
    reports += 1
    pool.streams.values.reduceOption(_ and _).foreach(pool.claim = _)
    val holding = Share(use.slots.max(use.inFlight), Share.rateOf(use.perSecond))
    val wanted = pool.demand.wanted(use.calls, use.inFlight, use.sent, now)
    val budgets = Vector.tabulate(use.budgetsLength)(use.budgets(_)).flatMap { own =>
      pool.budgets
        .get(own.id)
        .map(BudgetUse(_, own.requests, own.inFlight, own.waiting, spending(own.tokens), spending(own.cost)))
    }
    LeaseReport(LeaseHolder(executor, LeaseClient.Id + pool.id), reports, pool.claim, holding, wanted, budgets.toArray)
  }

  private def spending(own: wire.Spending) = Spending(own.spent, own.reserve, own.leastLeft)

  private def encode(grant: LeaseGrant): Array[Byte] = {
    val out = new FlatBufferBuilder
    val each = grant.budgets.map { own =>
      val (id, refusal) = (out.createString(own.id), out.createString(own.refusal.getOrElse[String]("")))
      wire.BudgetGrant.createBudgetGrant(out, id, own.requests, own.tokens, own.cost, refusal)
    }
    val budgets = wire.LeaseGrant.createBudgetsVector(out, each)
    val tokens = grant.tokensPerSecond.getOrElse(0.0)
    out.finish(
      wire.LeaseGrant
        .createLeaseGrant(out, grant.share.slots, grant.share.perSecond, tokens, grant.term.toMillis, budgets)
    )
    out.sizedByteArray()
  }

  private def now = System.nanoTime().nanos
}

private[sluice] object LeaseClient {

  /** Tells this class loader's clients from the others in the process. */
  val Id: Long = scala.util.Random.nextLong()
}
