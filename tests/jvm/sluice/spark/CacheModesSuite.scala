package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.col

import sluice.Scorer
import sluice.ml.ScoreTransformer
import sluice.sql.syntax._
import sluice.testing.Reply

/** `cacheMode`, `cacheMaxAge` and `cacheBy`. It runs on S3A too. */
class CacheModesSuite extends CacheSuite {

  /** From now on, each row's score is this. */
  private def answerWith(value: Float): Unit = fault = ids => Some(Reply.scores(ids.map(_ => value)))

  private def scores(scored: DataFrame) = scored.select("score").collect().toSeq.map(row => Option(row.get(0)))

  private def scoresOf(ids: Seq[Int], by: Scorer = scorer) = scores(rowsWith(ids, 1).score(by, vector)).flatten

  test("refresh asks once for each DataFrame, and its answers replace the earlier ones through every compaction") {
    for (round <- 1 to 10) {
      answerWith(round.toFloat)
      val scored = rowsWith(Seq(1, 2, 2), 1).score(scorer.option("cacheMode", "refresh"), vector)
      assertEquals(sentBy((scores(scored), scores(scored.limit(5)))), Vector(1, 2))
      assertEquals(sentBy(assertEquals(scoresOf(Seq(1, 2)), Seq[Any](round.toDouble, round.toDouble))), Vector.empty)
    }
    assert(storedValues.size < 10 && !storedValues.contains(1.0), storedValues)
  }

  test("only gives what there is, and needs no server") {
    run(0 until 3)
    server.close()
    val only = scorer.options(Map("cacheMode" -> "only", "details" -> "true", "onError" -> "keep"))
    val rows = table(6).selectExpr("IF(id < 5, vector, NULL) AS vector")
    val scored = rows.score(only, vector)
    assertEquals(scores(scored), (0L until 6L).map(id => Some[Any](expected(id)).filter(_ => id < 3)))
    assertEquals((only.stats().rows, only.stats().cachedRows, only.stats().failedRows), (6L, 3L, 0L))
    assertEquals(scored.where("score_error IS NULL AND NOT score_details.cached").count(), 3L)
  }

  test("only gives the same rows at each action, though the cache fills meanwhile") {
    val scored = table(4).score(scorer.option("cacheMode", "only"), vector)
    assertEquals(scores(scored).flatten, Nil)
    run(0 until 4)
    assertEquals(scores(scored).flatten, Nil)
  }

  test("an answer that is too old is asked for again, and goes when its segment is rewritten") {
    // Enough keys to span several buckets, so that all of these segments lie in one folder and are merged.
    def eightFrom(first: Int) = first until first + 8
    answerWith(-1)
    scoresOf(eightFrom(1))
    val young = scorer.option("cacheMaxAge", "1s")
    val before = rowsWith(Seq(1, 2), 1).score(scorer.option("cacheMaxAge", "1h"), vector)
    Thread.sleep(1100)
    answerWith(5)
    assertEquals(sentBy(scores(before)), Vector.empty)
    val again = rowsWith(Seq(1), 1).score(young, vector)
    assertEquals(sentBy(assertEquals(scores(again).flatten, Seq[Any](5.0))), Vector(1))
    Thread.sleep(1100)
    assertEquals(sentBy(scores(again)), Vector.empty, "nothing expires between two actions of a DataFrame")
    for (id <- 10 until 40 if storedValues.contains(-1.0)) scoresOf(eightFrom(id * 100), young)
    assert(!storedValues.contains(-1.0))
  }

  test("a stream's answers expire while it runs, and its errors are asked for again") {
    val source = newDirectory().toString
    val expiring = scorer.options(Map("cacheMaxAge" -> "1s", "onError" -> "keep", "batchSize" -> "1"))
    val events = spark.readStream.schema(table(1).schema).parquet(source).score(expiring, vector)
    val query = events.writeStream.format("memory").queryName("expiringEvents").start()
    def batch() = sentBy {
      table(2, 1).write.mode("append").parquet(source)
      query.processAllAvailable()
    }.distinct
    try {
      fault = ids => Some(Reply.text(422, "no")).filter(_ => ids.contains(1L))
      assertEquals(batch(), Vector(0, 1))
      fault = _ => None
      Thread.sleep(1100)
      assertEquals(batch(), Vector(0, 1))
    } finally query.stop()
  }

  test("cacheBy keeps several samples of one prompt, and does not send their number") {
    val asked = new AtomicInteger
    val chat = serve { request =>
      val content = if (request.text.contains("4242")) "the number was sent" else s"answer ${asked.incrementAndGet()}"
      Reply.json(s"""{"choices":[{"message":{"content":"$content"},"finish_reason":"stop"}]}""")
    }
    val url = chat.urlOf("/v1/chat/completions")
    val sampler = Scorer(url).option("cache", folder).option("cacheBy", "sample")
    val rows = spark.range(12).selectExpr("42420 + id % 4 AS sample", "concat('prompt ', id div 4) AS text")
    val first = scores(rows.score(sampler, Seq("sample", "text")))
    assertEquals(first.flatten.toSet, (1 to 12).map(n => s"answer $n").toSet[Any])
    rows.createOrReplaceTempView("samples")
    spark.sql(
      s"CREATE OR REPLACE TEMPORARY VIEW sampler USING sluice OPTIONS (function 'sampled', url '$url', " +
        s"cache '$folder', cacheBy 'sample', cacheMode 'only', cacheMaxAge '1d')"
    )
    val others = Seq(
      rows.score(sampler, Seq("text", "sample")),
      rows.select(sampler(col("sample"), col("text")).as("score")),
      spark.sql("SELECT sampled(sample, text) AS score FROM samples"),
      new ScoreTransformer().setScorer(sampler).setInputCols(Array("sample", "text")).transform(rows)
    )
    others.foreach(other => assertEquals(scores(other), first))
    assert(!sampler.preview(rows, Seq("sample", "text")).contains("4242"))
    assertEquals(sampler.estimate(rows, Seq("sample", "text")).requests, 0L)
    assertEquals(sampler.forget(rows.where("sample = 42420"), Seq("sample", "text")), 3L)
    assertEquals(chat.requests, 12)
  }

  test("cacheBy leaves numbers that go as one list as they are") {
    val rows = spark.range(4).selectExpr("float(id) AS n", "7F AS a", "1F AS b", "2F AS c", "3F AS d")
    val deduped = Scorer(server.url).option("dedupe", true).option("cacheBy", "n")
    assertEquals(sentBy(scores(rows.score(deduped, rows.columns.toSeq))), Vector.fill(4)(7))
  }

  test("options that cannot work are refused with the cure") {
    def score(by: Scorer) = table(1).score(by, vector)
    assertRefused("dedupe=false", "cacheBy")(score(scorer.option("dedupe", false)))
    assertRefused("cacheBy names 'sample'", "vector")(score(scorer.option("cacheBy", "sample")))
    assertRefused("leaves none to send")(score(scorer.option("cacheBy", "vector")))
    for ((name, value) <- Seq("cacheMode" -> "only", "cacheScope" -> "a", "cacheMaxAge" -> "1d", "cacheBy" -> "id"))
      assertRefused(s"$name needs cache")(score(Scorer(server.url).option(name, value)))
    assertRefused("nothing to forget")(Scorer(server.url).forget(table(1), vector))
  }
}
