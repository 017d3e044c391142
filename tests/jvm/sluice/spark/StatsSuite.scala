package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import org.apache.logging.log4j.Level
import org.apache.spark.sql.functions.col

import sluice.Scorer
import sluice.internal.host.Progress
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

/** What a user learns of a job: its figures, its progress and its log. */
class StatsSuite extends FrameSuite {
  onBothRoutes("stats and the server count alike") { route =>
    val refused = new AtomicInteger
    val server = serve { request =>
      if (request.number % 4 == 0) { refused.incrementAndGet(); Reply.text(503, "") }
      else Model.handler()(request)
    }
    val scorer = route(Scorer(server.url).option("batchSize", 10).option("onError", "keep"))
    assertEquals(scorer.stats().requests, 0L)
    val scored = table(100).selectExpr("if(id = 7, null, vector) as vector").score(scorer, vector)
    scored.collect()
    val tab = scoreNodes(scored).flatMap(_.metrics).toMap
    if (tab.nonEmpty) assertEquals(tab("status 503").value, refused.get.toLong)
    scored.collect()
    val stats = scorer.stats()
    assertEquals((stats.rows, stats.failedRows, stats.requests), (200L, 2L, server.requests.toLong))
    assertEquals(stats.statuses, Map(200 -> (server.requests - refused.get).toLong, 503 -> refused.get.toLong))
    assertEquals(scorer.option("prefetch", 2).stats().rows, 0L)
  }

  test("a Column, SQL, an iterator and the cache all count") {
    val model = new CountingModel
    table(10).select(model.scorer(col("vector"))).collect()
    model.scorer.register(spark, "counted")
    table(20).selectExpr("counted(vector)").collect()
    model.scorer.score(Model.rows(30)).toVector
    spark.sparkContext.parallelize(Model.rows(40).toVector, 2).mapPartitions(model.scorer.score).count()
    assertEquals(Scorer(model.server.url).stats().rows, 100L)
    val cached = model.scorer.option("cache", newDirectory().toString)
    Seq(10L, 15L).foreach(rows => table(rows).score(cached, vector).collect())
    assertEquals((cached.stats().rows, cached.stats().cachedRows), (25L, 10L))
  }

  test("a failed task's requests count, and its rows do not") {
    val server = serve(request => if (request.number < 3) Model.handler()(request) else Reply.text(402, ""))
    val scorer = Scorer(server.url).option("batchSize", 10).option("prefetch", 1)
    taskFailure(table(100, partitions = 1).score(scorer, vector).collect())
    assertEquals((scorer.stats().rows, scorer.stats().statuses), (0L, Map(200 -> 2L, 402 -> 1L)))
  }

  onBothRoutes("progress comes while the job runs") { route =>
    val model = new CountingModel
    val scorer = route(model.scorer.option("progress", true).option("maxRowsPerSecond", 400))
    Progress.take(scorer.id, afterJob = false)
    table(1000, partitions = 10).score(scorer, vector).collect()
    val lines = Progress.take(scorer.id, afterJob = true)
    val total = if (scorer.toString.contains("route=auto")) " of 1,000" else ""
    // A heartbeat also counts the rows of tasks that still run.
    assert(
      lines.head.matches(s"${model.server.url}: \\d{1,3}$total rows, [\\d.]+ rows/s, 0 failed, about \\d+ s left"),
      lines
    )
    assertContains(lines.last, ": 1,000 rows, ", "done in ")
  }

  test("DEBUG has a line for each attempt, and no value of a row") {
    val server = serve(request => if (request.number == 2) Reply.text(503, request.target) else Reply.json("1"))
    val scorer = Scorer(server.urlOf("/users/{name}?key=s3cr3t")).option("header.X-Row", "{name}")
    Warnings.from(Level.DEBUG) { log =>
      table(5).score(scorer, Seq("name")).collect()
      def lines = log.toString.split('\n').filter(_.startsWith("GET "))
      eventually(assertEquals(lines.length, server.requests))
      assertContains(
        lines.find(_.contains("503")).get,
        "/users/{name} at 127.0.0.1 answered 503: 1 row of batch",
        "attempt 1"
      )
      assert(!log.toString.contains("me-") && !log.toString.contains("s3cr3t"), log.toString)
    }
  }
}
