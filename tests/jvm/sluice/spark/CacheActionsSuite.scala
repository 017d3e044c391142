package sluice.spark

import java.util.concurrent.CountDownLatch

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.col

import sluice.sql.syntax._
import sluice.testing.Reply

/** Several actions on one DataFrame, and several queries at once. It runs on S3A too. */
class CacheActionsSuite extends CacheSuite {
  private def keeping = scorer.option("onError", "keep").option("batchSize", 1)

  private def idsOf(rows: DataFrame) = rows.select("id").collect().map(_.getLong(0).toInt).toVector.sorted

  private def refuse(isBad: Long => Boolean): Unit =
    fault = ids => Some(Reply.text(422, s"no ${ids.head}")).filter(_ => ids.exists(isBad))

  private val ways = Map[String, DataFrame => DataFrame](
    "score" -> (_.score(keeping, vector)),
    "a Column" -> (_.withColumn("s", keeping(col("vector"))).selectExpr("id", "s.value score", "s.error score_error"))
  )

  for ((name, scoring) <- ways) test(s"each row is in the good table or in the bad one, with $name") {
    val bad = (0 until 200 by 25).toVector
    refuse(_ % 25 == 0)
    val scored = scoring(table(200))
    assertEquals(idsOf(scored.where("score_error IS NULL")), (0 until 200).toVector.diff(bad))
    refuse(_ => false)
    def errors = scored.where("score_error IS NOT NULL").selectExpr("id", "score_error.*").collect().toSeq
    val sent = sentBy {
      assertEquals(errors.map(_.getLong(0).toInt), bad)
      for (row <- errors) {
        assertEquals((row.getString(1), row.getInt(2)), ("rejected", 422))
        assertContains(row.getString(3), s"no ${row.getLong(0)}")
      }
    }
    assertEquals(sent, Vector.empty)
    assertEquals(sentBy(assertScored(scoring(table(200)), 0 until 200)), bad, "a new DataFrame asks again")
    assertEquals(errors.size, bad.size, "and its answers do not change the first one's rows")
  }

  test("an action that fails on maxErrorRatio keeps none of its errors") {
    val scored = table(3000, 1).score(scorer.options(Map("onError" -> "keep", "protocol" -> "json")), vector)
    def answer(isBad: Int => Boolean): Unit = server.handler = request => {
      val ids = """\[(\d+)""".r.findAllMatchIn(request.text).map(_.group(1).toInt)
      Reply.json(ids.map(id => if (isBad(id)) "\"cut off\"" else id.toString).mkString("[", ",", "]"))
    }
    answer(_ % 5 == 0)
    for (_ <- 1 to 2) assertEquals(taskFailure(scored.where("score IS NULL").count()).kind, "error-ratio")
    answer(_ => false)
    assertEquals(scored.where("score IS NULL").count(), 0L)
  }

  test("a few rows to show after a filter pay once for each input that fails") {
    val chat = serve(_ => Reply.json("""{"choices":[{"message":{"content":"a"},"finish_reason":"length"}]}"""))
    val model = sluice.Scorer(chat.urlOf("/v1/chat/completions")).option("cache", folder).option("onError", "keep")
    val rows = spark.range(0, 20000, 1, 4).selectExpr("string(id % 10) AS text")
    assertEquals(rows.score(model, Seq("text")).where("score IS NOT NULL").take(6).length, 0)
    assertEquals(chat.requests, 10)
  }

  // Slow enough that both tasks would be sending at once.
  private def slow = {
    fault = _ => { Thread.sleep(20); None }
    scorer.option("batchSize", 10).option("concurrency", 2)
  }

  for (partitions <- Seq(1, 3)) test(s"a union of two filters of one result pays once, in $partitions partitions") {
    val scored = table(500, partitions).score(slow, vector)
    val both = scored.where("score > 200").union(scored.where("score <= 200"))
    assertEquals(sentBy(assertScored(both, 0 until 500)), (0 until 500).toVector)
  }

  test("two jobs at once pay once for the inputs that they share") {
    val (paced, parts) = (slow, Seq(0 until 400, 100 until 500))
    val jobs = () => parts.map(ids => Future(assertScored(rowsWith(ids, 1).score(paced, vector), ids)))
    assertEquals(sentBy(Await.result(Future.sequence(jobs()), 2.minutes)), (0 until 500).toVector)
  }

  for ((kind, ids) <- Seq("no input" -> Seq(1000), "few inputs" -> Seq(1, 2)))
    test(s"a job does not wait for one of which it has $kind") {
      val (hasBegun, mayEnd) = (new CountDownLatch(1), new CountDownLatch(1))
      fault = _ => {
        if (hasBegun.getCount > 0) { hasBegun.countDown(); mayEnd.await() }
        None
      }
      val long = Future(
        assertScored(
          rowsWith(0 until 400, 1).score(scorer.option("batchSize", 400).option("requestTimeout", "5m"), vector),
          0 until 400
        )
      )
      hasBegun.await()
      // With another token, it is another model to the engine.
      val short = Future(assertScored(rowsWith(ids, 1).score(scorer.option("bearerToken", "other"), vector), ids))
      try Await.result(short, 50.seconds)
      finally mayEnd.countDown()
      Await.result(long, 2.minutes)
      assertEquals(run(0 until 400), Vector.empty)
    }

  test("an estimate counts the inputs that have no answer, and stores its sample") {
    val single = scorer.option("batchSize", 1)
    def estimate(ids: Seq[Int], by: sluice.Scorer = single) = {
      val found = by.estimate(rowsWith(ids), vector)
      (found.rows, found.requests)
    }
    val repeats = (0 until 2000).map(_ % 10)
    assertEquals(sentBy(assertEquals(estimate(repeats), (2000L, 10L))), (0 until 10).toVector)
    assertEquals(run(repeats), Vector.empty)
    assertEquals(sentBy(assertEquals(estimate(repeats), (2000L, 0L))), Vector.empty)
    assertEquals(
      sentBy(assertEquals(estimate(0 until 310, single.option("cacheMode", "only")), (310L, 0L))),
      Vector.empty
    )
    val sample = sentBy(assertEquals(estimate(0 until 310), (310L, 300L)))
    assertEquals(sample.size, 100)
    assertEquals((sample ++ run(0 until 310)).sorted, (10 until 310).toVector)
    val deduped = sluice.Scorer(server.url).option("dedupe", true).option("batchSize", 1)
    assertEquals(estimate(repeats, deduped), (2000L, 10L))
  }
}
