package sluice.core

import java.util.concurrent.atomic.AtomicInteger

import sluice.{Features, ScoreResult, Scorer}
import sluice.testing._

/** The option `onNull` on the typed route. */
class NullRowsSuite extends EngineSuite {
  test("tryScore gives a skipped row neither a score nor an error, and does not send it") {
    val sent = new AtomicInteger
    val server = serve { request => sent.addAndGet(request.rows().size); Model.handler()(request) }
    val rows = Model.rows(2000).map(row => if (row.vector.head % 2 == 0) row.copy(vector = null) else row).toVector
    val results = Scorer(server.url).option("onNull", "skip").tryScore(rows.iterator).toVector
    assertEquals(results, rows.map(row => ScoreResult(row.id, Option(row.vector).map(Model.score), None)))
    assertEquals(sent.get, 1000)
  }

  test("score refuses skip, and names tryScore, which takes it") {
    val server = serve()
    val scorer = Scorer(server.url).option("onNull", "skip")
    assertContains(intercept[IllegalArgumentException](scorer.score).getMessage, "onNull=skip", "tryScore")
    assertEquals(scorer.tryScore(Iterator(Features("a", null))).toVector, Vector(ScoreResult("a", None, None)))
    assertEquals(server.requests, 0)
  }
}
