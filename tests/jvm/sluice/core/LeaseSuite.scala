package sluice.core

import java.io.IOException
import java.util.concurrent.atomic.AtomicInteger

import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration._

import sluice.{Scorer, SluiceException}
import sluice.internal.lease.{JobLimits, LeaseClient, LeaseGrant, LeaseReport, Share}
import sluice.testing._

/** How the engine obeys a lease, with a script in the place of the driver. */
class LeaseSuite extends EngineSuite {
  @volatile private var driver: LeaseReport => LeaseGrant = _
  @volatile private var lastReport: LeaseReport = _
  private val reports = new AtomicInteger

  private def slots(count: Long, term: FiniteDuration = 1.minute) =
    LeaseGrant(Share(count, Share.Unlimited.rate), term, pause = 10.millis)

  private def limited(server: ScriptedServer, first: LeaseReport => LeaseGrant) = {
    driver = first
    def ask(report: LeaseReport) = {
      lastReport = report
      reports.incrementAndGet()
      driver(report)
    }
    JobLimits.install(Some(new LeaseClient("test", ask)))
    Scorer(server.url).option("jobConcurrency", 100)
  }

  private def inBackground(scorer: Scorer, rows: Int) =
    Future(scorer.score(Model.rows(rows)).toVector)(ExecutionContext.global)

  private def awaitReports(count: Int): Unit = {
    val target = reports.get + count
    eventually(assert(reports.get >= target))
  }

  private def slowly(millis: Long): Request => Reply = request => {
    Thread.sleep(millis)
    Model.handler()(request)
  }

  override def afterEach(context: AfterEach): Unit =
    try super.afterEach(context)
    finally JobLimits.install(None)

  test("without Spark, the process keeps its own limits and budgets") {
    val server = serve(slowly(5))
    val scorer = Scorer(server.url).options(Map("jobConcurrency" -> "2", "budgetRequests" -> "30", "batchSize" -> "1"))
    assertEquals(scorer.score(Model.rows(20)).toVector, Model.expected(20))
    assertEquals(intercept[SluiceException](scorer.score(Model.rows(20)).toVector).kind, "budget")
    assertEquals((server.requests, server.peakInFlight), (30, 2))
  }

  test("nothing is sent without a lease, and the wait counts against no deadline, not even a retry's") {
    val server = serve { request =>
      if (request.number > 1) Model.handler()(request)
      else {
        driver = _ => slots(0)
        awaitReports(2)
        Reply.hangUp
      }
    }
    val scorer = limited(server, _ => slots(0)).option("startupTimeout", "1s").option("retryDeadline", "1s")
    val scores = inBackground(scorer, 3)
    Seq(0, 1).foreach { sent =>
      eventually(assertEquals(server.requests, sent))
      Thread.sleep(1100)
      assertEquals((server.requests, scores.value), (sent, None))
      driver = _ => slots(1)
    }
    assertEquals(Await.result(scores, 1.minute), Model.expected(3))
  }

  test("a dead service still fails its job") {
    val scorer = limited(serve(_ => Reply.hangUp), _ => slots(1)).option("startupTimeout", "200ms")
    assertContains(intercept[SluiceException](scorer.score(Model.rows(3)).toVector).getMessage, "startupTimeout")
  }

  test("a smaller share is confirmed only once the requests in flight are down to it") {
    @volatile var isHeld = true
    val server = serve { request =>
      eventually(assert(!isHeld))
      Model.handler()(request)
    }
    val scores = inBackground(limited(server, _ => slots(3)).option("batchSize", 1).option("concurrency", 8), 50)
    eventually(assertEquals(server.inFlight, 3))
    driver = _ => slots(0)
    awaitReports(3)
    assertEquals(lastReport.holding, Share(3, 0))
    isHeld = false
    eventually(assertEquals(lastReport.holding, Share.Zero))
    assertEquals((server.requests, lastReport.wanted.slots), (3, 8L))
    driver = _ => slots(2)
    assertEquals(Await.result(scores, 1.minute), Model.expected(50))
    assertEquals(server.peakInFlight, 3)
    eventually(assertEquals(lastReport.wanted, Share.Zero))
  }

  test("the engine stops by itself when its lease runs out, and a late answer revives nothing") {
    val server = serve(slowly(10))
    val scores = inBackground(limited(server, _ => slots(1, term = 200.millis)).option("batchSize", 1), 60)
    eventually(assert(server.requests > 0))
    driver = _ => {
      Thread.sleep(250)
      slots(1, term = 200.millis)
    }
    awaitReports(2)
    eventually(assertEquals(lastReport.holding, Share.Zero))
    val sent = server.requests
    awaitReports(2)
    assertEquals(server.requests, sent)
    driver = _ => slots(4)
    assertEquals(Await.result(scores, 1.minute), Model.expected(60))
  }

  test("a driver that could not be reached is asked again") {
    val scorer = limited(serve(), report => if (report.number == 1) throw new IOException("reset") else slots(1))
    assertEquals(scorer.score(Model.rows(3)).toVector, Model.expected(3))
  }

  test("a rate holds across renewals, from the first request on") {
    val scorer =
      limited(serve(), _ => LeaseGrant(Share(100, Share.rateOf(50)), 1.minute, 5.millis)).option("batchSize", 1)
    val start = Deadline.now
    assertEquals(scorer.score(Model.rows(20)).toVector, Model.expected(20))
    assert(Deadline.now - start >= 400.millis)
  }

  test("the plugin's end fails the streams that wait for a lease") {
    val scores = inBackground(limited(serve(), _ => slots(0)), 3)
    awaitReports(1)
    JobLimits.install(None)
    assertEquals(intercept[SluiceException](Await.result(scores, 1.minute)).kind, "closed")
  }
}
