package sluice.core

import scala.concurrent.duration._

import sluice.internal.lease.{LeaseHolder, LeaseReport, LeaseTable, ServiceLimit, Share}
import sluice.testing.LeaseSimulation

/** The driver's lease policy. The simulation itself checks, after every event, that the limit holds. */
class LeaseTableSuite extends munit.FunSuite {
  private def slots(count: Int) = Share.Unlimited.copy(slots = count.toLong)
  private def perSecond(rate: Double) = Share.Unlimited.copy(rate = Share.rateOf(rate))

  test("the limit holds while messages are lost, late and out of order, and executors come, idle, hang and die") {
    (1 to 40).foreach { seed =>
      val limit = Share(1L + seed % 13, Seq(Share.Unlimited.rate, Share.rateOf(0.3), Share.rateOf(40))(seed % 3))
      val job = new LeaseSimulation(limit, seed, trouble = Seq(0.002, 0.02, 0.2, 0.4)(seed % 4))
      var executors = Vector(job.add())
      (1 to 50).foreach { _ =>
        val one = executors(job.random.nextInt(executors.size))
        job.random.nextInt(7) match {
          case 0 | 1 => executors :+= job.add()
          case 2 => one.wanted = Share.Zero
          case 3 => one.wanted = Share(1L + job.random.nextInt(8), Share.rateOf(job.random.nextInt(30).toDouble))
          case 4 => one.requestTime = job.upTo(8.seconds)
          case 5 => one.isCutOff = !one.isCutOff
          case _ =>
            one.die()
            executors = executors.filter(_ ne one) :+ job.add()
        }
        job.run(job.upTo(3.seconds))
      }
      // Nothing has leaked: all of it comes back.
      executors.foreach(_.die())
      val last = job.add()
      assert(Iterator.fill(600)(job.run(1.second)).exists(_ => last.lease == limit), s"seed $seed")
    }
  }

  test("busy executors get equal shares of all of it, and a newcomer soon has its own") {
    val job = new LeaseSimulation(Share(12, Share.rateOf(60)), seed = 1)
    var all = Vector.empty[job.Executor]
    (1 to 4).foreach { count =>
      all :+= job.add()
      job.run(500.millis)
      assertEquals(all.map(_.lease), Vector.fill(count)(Share(12L / count, Share.rateOf(60) / count)))
    }
  }

  test("what an executor cannot use goes to the others, and an idle one gives back all") {
    val job = new LeaseSimulation(Share(20, Share.rateOf(100)), seed = 2)
    val (modest, first, second) = (job.add(), job.add(), job.add())
    modest.wanted = Share(2, Share.rateOf(10))
    job.run(1.second)
    assertEquals(Seq(modest, first, second).map(_.lease.slots), Seq(2L, 9L, 9L))
    assertEquals(Seq(modest, first, second).map(_.lease.perSecond), Seq(10.0, 45.0, 45.0))
    Seq(modest, first).foreach(_.wanted = Share.Zero)
    job.run(500.millis)
    assertEquals(Seq(modest, first, second).map(_.lease.slots), Seq(0L, 0L, 20L))
  }

  test("more executors than slots, or than requests a second, all get turns") {
    for (seed <- 1 to 6) {
      val (seats, count) = (1 + seed % 4, 5 + 2 * seed)
      val job = new LeaseSimulation(if (seed % 3 == 0) perSecond(seats + 0.5) else slots(seats), seed)
      val executors = Vector.fill(count)(job.add())
      val round = (LeaseTable.Turn + 500.millis) * (count / seats + 1L)
      val inUse = Vector.fill((2 * round.toMillis / 250).toInt) {
        job.run(250.millis)
        executors.foreach(one => assert(job.now - one.lastServed < round, s"seed $seed"))
        executors.count(_.lease.isUsable)
      }
      assert(inUse.sum > 0.85 * seats * inUse.size, s"seed $seed: $inUse")
    }
  }

  test("a long line does not slow the change of turns") {
    val job = new LeaseSimulation(slots(8), seed = 4)
    val executors = Vector.fill(300)(job.add())
    job.run(1.second)
    val inUse = Vector.fill(60) {
      job.run(100.millis)
      executors.count(_.lease.isUsable)
    }
    assert(inUse.sum > 0.85 * 8 * inUse.size, inUse)
  }

  test("a dead executor's share comes back at once; a silent one's, when its last request must have ended") {
    val job = new LeaseSimulation(slots(9), seed = 3)
    val (dead, silent, survivor) = (job.add(), job.add(), job.add())
    job.run(1.second)
    dead.die()
    silent.isCutOff = true
    job.run(LeaseTable.ExitTime + 300.millis)
    assert(survivor.lease.slots >= 4, survivor.lease)
    job.run(LeaseTable.Term)
    assertEquals((silent.lease.slots, survivor.lease.slots), (0L, 6L))
    job.run(5.seconds)
    assertEquals(survivor.lease.slots, 9L)
  }

  test("of two limits on one service the smaller holds, for as long as it has a holder") {
    val table = new LeaseTable
    var number = 0L
    def renew(name: String, limit: Int, holding: Long, wanted: Long = 100) = {
      number += 1
      val report =
        LeaseReport(
          LeaseHolder(name, 0),
          number,
          ServiceLimit("", slots(limit), 1.second),
          Share(holding, 0),
          Share(wanted, 0)
        )
      table.renew(report, number.millis).share.slots
    }
    assertEquals(renew("a", 10, holding = 0), 10L)
    assertEquals(renew("b", 4, holding = 0), 0L)
    assertEquals(renew("a", 10, holding = 10), 2L)
    assertEquals(renew("b", 4, holding = 0), 0L)
    assertEquals(renew("a", 10, holding = 2), 2L)
    assertEquals(renew("b", 4, holding = 0), 2L)
    assertEquals(renew("b", 4, holding = 0, wanted = 0), 0L)
    assertEquals(renew("a", 10, holding = 2), 10L)
  }
}
