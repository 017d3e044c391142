package sluice.core

import java.util.concurrent.atomic.AtomicInteger

import sluice.{Scorer, SluiceException}
import sluice.testing._

/** Whether a failure is a row's, a size's or an endpoint's does not depend on its status. */
class BlameSuite extends EngineSuite {
  private val Bad = 37

  private def failingOneRow(reply: Reply) =
    serve(request => if (request.rows().exists(_.head == Bad)) reply else Model.handler()(request))

  // A test that goes wrong ends at this deadline, and not after five minutes.
  private def scorer(url: String, more: String*) = Scorer(url, more: _*).option("retryDeadline", "20s")

  private def assertOnlyBadRowFails(scorer: Scorer, status: Option[Int]): Unit = {
    val results = scorer.tryScore(Model.rows(100)).toVector
    assertEquals(results.map(_.score), Model.expected(100).map(row => Option(row.score)).updated(Bad, None))
    assertEquals(results.flatMap(row => row.error.map(row.id -> _.status)), Vector(s"row-$Bad" -> status))
  }

  for (status <- Seq(403, 404, 502, 504)) test(s"one row that always gets $status has that error") {
    val server = failingOneRow(Reply.text(status, "not this one"))
    assertOnlyBadRowFails(scorer(server.url).option("batchSize", 4), Some(status))
  }

  test("one row that always breaks the connection has that error") {
    assertOnlyBadRowFails(scorer(failingOneRow(Reply.hangUp).url).option("batchSize", 4), None)
  }

  test("one row that is never answered has that error") {
    val impatient = scorer(failingOneRow(Reply.stall).url).option("requestTimeout", "250ms")
    assertOnlyBadRowFails(impatient.option("batchSize", 2), None)
  }

  test("score's error for a bad row names tryScore, which gets past it") {
    val refused = scorer(failingOneRow(Reply.text(422, "unknown category")).url)
    val failure = intercept[SluiceException](refused.score(Model.rows(100)).toVector)
    assertContains(failure.getMessage, s"'row-$Bad'", "unknown category", "call tryScore")
    assertOnlyBadRowFails(refused, Some(422))
  }

  for (status <- Seq(502, 429)) test(s"batches stay small where more than 1,000 rows get $status") {
    val refused = new AtomicInteger
    val server = serve { request =>
      // A cost for each request makes `auto` grow.
      Thread.sleep(2)
      if (request.rows().size <= 1000) Model.handler()(request)
      else { refused.incrementAndGet(); Reply.text(status, "Request too large") }
    }
    val rows = 200000
    assert(scorer(server.url).option("concurrency", 2).score(Model.rows(rows)).toVector == Model.expected(rows))
    // The limit is tried again now and then. Without it, halving would have half of the requests refused.
    assert(refused.get > 0 && refused.get < server.requests / 5, (refused.get, server.requests))
  }

  for (place <- 0 to 2) test(s"two URLs serve while the one in place $place answers 404") {
    val urls = Vector.fill(2)(serve().url).patch(place, Seq(serve(_ => Reply.text(404, "no such model")).url), 0)
    val fleet = scorer(urls.head, urls.tail: _*).option("batchSize", 10)
    assertEquals(fleet.score(Model.rows(300)).toVector, Model.expected(300))
  }
}
