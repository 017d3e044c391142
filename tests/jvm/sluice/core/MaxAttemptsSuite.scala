package sluice.core

import java.util.concurrent.ConcurrentHashMap

import scala.util.Try

import sluice.{Scorer, SluiceException}
import sluice.testing._

class MaxAttemptsSuite extends EngineSuite {

  /** Counts how often it gets each row. */
  private final class Counting(attempts: Int)(handler: Request => Reply) {
    private val counts = new ConcurrentHashMap[Int, Int]
    val scorer: Scorer = Scorer(serve { request =>
      request.rows().foreach(row => counts.merge(row.head.toInt, 1, _ + _))
      handler(request)
    }.url).option("maxAttempts", attempts).option("batchSize", 16).option("retryDeadline", "20s")

    def most: Int = counts.values.stream.mapToInt(count => count).max.orElse(0)
  }

  for (attempts <- Seq(1, 3); (name, reply) <- Seq("503" -> Reply.text(503, "busy"), "a hang-up" -> Reply.hangUp))
    test(s"a row that gets $name is sent $attempts times, and the error names the option") {
      val server = new Counting(attempts)(_ => reply)
      assertContains(intercept[SluiceException](server.scorer.score(Model.rows(1)).toVector).getMessage, "maxAttempts")
      assertEquals(server.most, attempts)
    }

  test("the last attempt may succeed") {
    val server = new Counting(3)(request => if (request.number < 3) Reply.text(503, "") else Model.handler()(request))
    assertEquals(server.scorer.score(Model.rows(1)).toVector, Model.expected(1))
  }

  test("the search for a bad row counts too") {
    val server = new Counting(3)({ request =>
      if (request.rows().exists(_.head == 37)) Reply.text(422, "unknown category") else Model.handler()(request)
    })
    Try(server.scorer.tryScore(Model.rows(100)).toVector)
    assert(server.most > 1 && server.most <= 3, server.most)
  }

  test("it is at least 1") {
    val refusal = intercept[IllegalArgumentException](Scorer("http://models/score").option("maxAttempts", 0))
    assertContains(refusal.getMessage, "maxAttempts", "from 1")
  }
}
