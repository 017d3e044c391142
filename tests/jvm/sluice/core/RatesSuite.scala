package sluice.core

import java.util.concurrent.ConcurrentLinkedQueue

import scala.concurrent.duration._

import sluice.Scorer
import sluice.testing._

/** An executor's rates. A busy machine only makes a run longer, so the times here are lower bounds. */
class RatesSuite extends EngineSuite {
  private def timeToScore(rows: Int, scorers: Scorer*): FiniteDuration = {
    val start = Deadline.now
    val streams = scorers.map(_.score(Model.rows(rows)))
    val inStep = Vector.fill(rows)(streams.map(_.next()))
    assert(!streams.exists(_.hasNext))
    assertEquals(inStep.transpose, Vector.fill(scorers.size)(Model.expected(rows)))
    Deadline.now - start
  }

  test("maxRequestsPerSecond holds for all of a service's streams together") {
    val server = serve()
    val scorer = Scorer(server.url).option("batchSize", 5).option("maxRequestsPerSecond", 100)
    val took = timeToScore(100, scorer, scorer)
    assertEquals(server.requests, 40)
    assert(took >= 380.millis, took)
  }

  test("retries count towards maxRequestsPerSecond") {
    val server = serve(request => if (request.number % 4 == 0) Reply.text(429, "") else Model.handler()(request))
    val took = timeToScore(15, Scorer(server.url).option("batchSize", 1).option("maxRequestsPerSecond", 40))
    assertEquals(server.requests, 19)
    assert(took >= 440.millis, took)
  }

  test("maxRowsPerSecond holds, and a tuned batch is a tenth of a second's rows at most") {
    val sizes = new ConcurrentLinkedQueue[Int]
    val server = serve { request =>
      sizes.add(request.rows().size)
      Model.handler()(request)
    }
    val took = timeToScore(300, Scorer(server.url).option("maxRowsPerSecond", 500))
    assert(took >= 490.millis, took)
    sizes.forEach(size => assert(size <= 50, sizes))
  }

  test("a rate may be a fraction, and must be above zero") {
    val scorer = Scorer("http://models/score")
    Seq("maxRequestsPerSecond", "maxRowsPerSecond", "jobRequestsPerSecond").foreach { key =>
      scorer.option(key, 0.5).option(key, "1e6")
      Seq("0", "-1", "NaN", "10/s", "5d").foreach { value =>
        assertContains(intercept[IllegalArgumentException](scorer.option(key, value)).getMessage, key, "from 0.001")
      }
    }
  }
}
