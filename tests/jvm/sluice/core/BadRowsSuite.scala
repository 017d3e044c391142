package sluice.core

import java.util.concurrent.atomic.AtomicInteger

import scala.concurrent.duration._
import scala.util.Random

import sluice.{ScoreResult, Scorer, SluiceException}
import sluice.testing._

/** Rows that only the server can tell to be bad. */
class BadRowsSuite extends EngineSuite {
  private def rejecting(status: Int)(isBad: Int => Boolean) = serve { request =>
    if (request.rows().exists(row => isBad(row(0).toInt))) Reply.text(status, "unknown category")
    else Model.handler()(request)
  }

  private def scorer(server: ScriptedServer, batchSize: Int) =
    Scorer(server.url).option("batchSize", batchSize).option("concurrency", 4)

  private def some(count: Int, of: Int) = new Random(7).shuffle((0 until of).toVector).take(count).toSet

  private def assertMarked(results: Iterator[ScoreResult], rows: Int, bad: Set[Int], status: Int): Unit = {
    val all = results.toVector
    assertEquals(all.size, rows)
    assertEquals(all.indices.filter(all(_).error.isDefined).toSet, bad)
    all.zip(Model.expected(rows)).foreach { case (result, expected) =>
      assertEquals((result.id, result.score), (expected.id, Some(expected.score).filter(_ => result.error.isEmpty)))
      result.error.foreach { error =>
        assertEquals((error.kind, error.status), ("rejected", Some(status)))
        assertContains(error.message, "unknown category")
      }
    }
  }

  for (status <- Seq(400, 500); (name, count, batchSize) <- Seq(("10", 10, 1000), ("200", 200, 100)))
    test(s"$name of 100,000 rows that draw a $status are marked, within the bound on requests") {
      val bad = some(count, of = 100000)
      val server = rejecting(status)(bad)
      assertMarked(scorer(server, batchSize).tryScore(Model.rows(100000)), 100000, bad, status)
      val halvings = 32 - Integer.numberOfLeadingZeros(batchSize - 1)
      val extra = server.requests - 100000 / batchSize
      assert(extra <= count * (2 * halvings + 6), extra)
    }

  for ((name, bad) <- Map("first" -> Set(0), "last" -> Set(200), "first five" -> (0 until 5).toSet))
    test(s"the $name of a partition's rows may be bad") {
      assertMarked(scorer(rejecting(422)(bad), 100).tryScore(Model.rows(201)), 201, bad, 422)
    }

  test("score names the bad row itself, not its batch") {
    val failure = intercept[SluiceException](scorer(rejecting(400)(Set(567)), 100).score(Model.rows(1000)).toVector)
    assertEquals(failure.kind, "rejected")
    assertContains(failure.getMessage, "'row-567'", "400", "unknown category")
  }

  test("a restart during which all is rejected blames no row, and costs few requests") {
    lazy val back = 3.seconds.fromNow
    val refused = new AtomicInteger
    val server = serve { request =>
      if (request.number <= 20 || back.isOverdue()) Model.handler()(request)
      else { refused.incrementAndGet(); Reply.text(400, "model not ready") }
    }
    assertMarked(scorer(server, 100).tryScore(Model.rows(10000)), 10000, Set.empty, 400)
    assert(refused.get > 0 && refused.get < 120, refused.get)
  }

  test("an outage that outlasts retryDeadline fails even tryScore") {
    val server = serve(request => if (request.number <= 5) Model.handler()(request) else Reply.text(400, "not ready"))
    val results = scorer(server, 100).option("retryDeadline", "1s").tryScore(Model.rows(10000))
    val failure = intercept[SluiceException](results.foreach(result => assertEquals(result.error, None)))
    assertContains(failure.getMessage, "not ready", "retryDeadline")
  }

  test("a model that rejects everything fails even tryScore, for maxErrorRatio, after few requests") {
    val server = rejecting(400)(_ => true)
    val results = scorer(server, 1000).option("startupTimeout", "1s").tryScore(Model.rows(100000))
    val failure = intercept[SluiceException](results.toVector)
    assertEquals(failure.kind, "error-ratio")
    assertContains(failure.getMessage, "unknown category")
    assert(server.requests < 400, server.requests)
  }

  test("more bad rows than maxErrorRatio fail the stream") {
    val lenient = scorer(rejecting(400)(_ % 5 == 4), 10)
    val failure = intercept[SluiceException](lenient.tryScore(Model.rows(1500)).toVector)
    assertEquals(failure.kind, "error-ratio")
    assertContains(failure.getMessage, "maxErrorRatio")
    val results = lenient.option("maxErrorRatio", 0.25).tryScore(Model.rows(1500))
    assertMarked(results, 1500, (4 until 1500 by 5).toSet, 400)
  }
}
