package sluice.core

import java.time.{ZoneOffset, ZonedDateTime}
import java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}

import scala.concurrent.duration._

import sluice.Scorer
import sluice.testing._

/** Failures that pass, and lose no row. */
class RetriesSuite extends EngineSuite {
  private def scorer(url: String, more: String*) =
    Scorer(url, more: _*).option("batchSize", 10).option("concurrency", 4)
  private def assertScores(scorer: Scorer, rows: Int) =
    assertEquals(scorer.score(Model.rows(rows)).toVector, Model.expected(rows))

  private val faults = Seq(408, 429, 500, 502, 503, 504).map(n => s"a $n" -> Reply.text(n, "later")) ++ Seq(
    "a closed connection" -> Reply.hangUp,
    "a truncated reply" -> Reply.scores(Seq(1f, 2f)).without(3).thenClose,
    "a timeout" -> Reply.stall
  )

  for ((name, fault) <- faults)
    test(s"after $name only that batch is sent again") {
      val attempts, others = new AtomicInteger
      val server = serve { request =>
        val isUnlucky = request.rows().head(0) == 50
        if (!isUnlucky && request.rows().size > 1) others.incrementAndGet()
        if (isUnlucky && attempts.incrementAndGet() == 1) fault else Model.handler()(request)
      }
      assertScores(scorer(server.url).option("requestTimeout", "1s"), 200)
      assertEquals((attempts.get, others.get), (2, 19))
    }

  private val waits = Map[String, () => String](
    "seconds" -> (() => "1"),
    "a date" -> (() => RFC_1123_DATE_TIME.format(ZonedDateTime.now(ZoneOffset.UTC).plusSeconds(2)))
  )

  for ((form, value) <- waits)
    test(s"Retry-After as $form holds back the one batch, and no other") {
      val refusedAt, resumedAt, resumedAs = new AtomicLong
      val server = serve { request =>
        if (request.rows().head(0) != 20) Model.handler()(request)
        else if (refusedAt.compareAndSet(0, System.nanoTime())) Reply.text(429, "later", "Retry-After" -> value())
        else {
          resumedAt.set(System.nanoTime())
          resumedAs.set(request.number.toLong)
          Model.handler()(request)
        }
      }
      assertScores(scorer(server.url).option("concurrency", 1).option("prefetch", 8), 100)
      assert((resumedAt.get - refusedAt.get).nanos >= 900.millis)
      assert(resumedAs.get > 4, resumedAs.get)
    }

  test("a paused endpoint's batches go to the other one") {
    val paused = serve(_ => Reply.text(503, "later", "Retry-After" -> "3600"))
    assertScores(scorer(paused.url, serve().url), 2000)
    assert(paused.requests <= 4, paused.requests)
  }

  test("a 413 splits the batch, and the limit is remembered for the next partition") {
    val refused = new AtomicInteger
    val server = serve { request =>
      if (request.rows().size <= 130) Model.handler()(request)
      else { refused.incrementAndGet(); Reply.text(413, "too large") }
    }
    val large = scorer(server.url).option("batchSize", 1000)
    assertScores(large, 10000)
    assert(refused.getAndSet(0) > 0)
    assertScores(large, 10000)
    assertEquals(refused.get, 0)
  }

  test("in a fleet of two, the one that fails is left out and later brought back") {
    val (steady, flaky) = (serve(), serve(_ => Reply.text(503, "starting")))
    val both = scorer(steady.url, flaky.url)
    assertScores(both, 5000)
    assert(flaky.requests < steady.requests / 5, (flaky.requests, steady.requests))

    val batches = new AtomicInteger
    flaky.handler = { request =>
      if (request.rows().size == 10) batches.incrementAndGet()
      Model.handler()(request)
    }
    eventually {
      assertScores(both, 200)
      assert(batches.get >= 20)
    }
  }

  test("an address that refuses connections costs no row") {
    assertScores(scorer(ScriptedServer.deadUrl(), serve().url), 1000)
  }

  test("a slow instance gets less of the work") {
    val (fast, slow) = (serve(), serve { request => Thread.sleep(100); Model.handler()(request) })
    assertScores(scorer(fast.url, slow.url), 3000)
    assert(slow.requests < fast.requests / 3, (slow.requests, fast.requests))
  }
}
