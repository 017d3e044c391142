package sluice.spark

import java.nio.file.Path
import java.util.concurrent.CountDownLatch

import org.apache.spark.sql.functions.{col, sum, when}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Reply, ScriptedServer}

/** Which rows a fallback gets, counted at both servers. */
class FallbackSuite extends RoutingSuite {

  /** The small model is unsure of one row in five, and costs a tenth. */
  private final class Cascade {
    val (small, large) = (new Labeller(row => if (row % 5 == 0) 0.6 else 0.95), new Labeller)

    def scorer(more: (String, Any)*) = {
      val prices = Seq("price.input" -> 1, "fallback.price.input" -> 10)
      val steps =
        Seq("minConfidence" -> 0.9, "fallback.url" -> large.url, "fallback.model" -> "large", "details" -> true)
      labelling(small, prices ++ steps ++ more: _*)
    }

    /** The rows that each is asked for meanwhile. */
    def askedBy(action: => Any): (Vector[Int], Vector[Int]) = {
      Seq(small, large).foreach(_.forget())
      val _ = action
      (small.asked, large.asked)
    }
  }

  private val (all, unsure) = ((0 until 100).toVector, (0 until 100 by 5).toVector)
  private val none = Vector.empty[Int]
  private val Bill = 110 * (100 * 1 + 20 * 10) / 1e6

  test("it gets the rows that are not sure enough, and details, stats and estimate cover both") {
    val models = new Cascade
    val scored = texts(100).score(models.scorer(), text).persist()
    assertEquals(models.askedBy(scored.count()), (all, unsure))
    assertEquals(deploymentsOf(scored, 100), all.map(row => if (row % 5 == 0) "fallback" else "primary"))
    assertEqualsDouble(scored.select(sum("score_details.cost")).head().getDouble(0), Bill, 1e-9)
    assertEqualsDouble(scored.where("id = 1").select("score_details.confidence").head().getDouble(0), 0.95, 1e-9)
    scored.unpersist()
    val stats = models.scorer().stats()
    assertEquals((stats.rows, stats.failedRows, stats.requests), (100L, 0L, 120L))
    assertEqualsDouble(stats.cost, Bill, 1e-9)
    val estimate = models.scorer().estimate(texts(100), text)
    assertEquals((estimate.rows, estimate.requests), (100L, 120L))
    assertEqualsDouble(estimate.cost, Bill, 1e-9)
  }

  test("it gets a refused row and a cut answer, and may speak another protocol and have a fallback itself") {
    val (first, last) = (new Labeller, new Labeller)
    val cut = Reply.json("""{"choices":[{"message":{"content":"{\"ans"},"finish_reason":"length"}]}""")
    first.fault = Map(2 -> Reply.text(400, "too long"), 3 -> Reply.text(400, "too long"), 20 -> cut).get
    val rules = serve(request => if (request.text.contains("row 3")) Reply.text(422, "no") else Reply.json("\"even\""))
    val second = Seq("url" -> rules.urlOf("/rules"), "protocol" -> "rest")
    val third = Seq("url" -> last.url, "protocol" -> "openai-chat")
    val options = second.map(o => s"fallback.${o._1}" -> o._2) ++ third.map(o => s"fallback.fallback.${o._1}" -> o._2)
    val names = deploymentsOf(texts(100, 1).score(labelling(first, options :+ ("details" -> true): _*), text), 100)
    assertEquals(
      names.zipWithIndex.filter(_._1 != "primary"),
      Vector("fallback" -> 2, "fallback.fallback" -> 3, "fallback" -> 20)
    )
  }

  test("without a fallback an unsure answer is the row's error, which maxErrorRatio counts") {
    val scorer = labelling(new Cascade().small, "minConfidence" -> 0.9)
    assertContains(
      taskFailure(texts(4, 1).score(scorer, text).collect()).getMessage,
      "id '0'",
      "0.600",
      "minConfidence (0.9)"
    )
    val kept = texts(100).score(scorer.option("onError", "keep"), text)
    assertEquals(kept.columns.toSeq, Seq("id", "text", "score", "score_error"))
    assertEquals(
      kept.where("score IS NULL AND score_error.kind = 'uncertain'").collect().map(_.getInt(0)).toVector,
      unsure
    )
    assertEquals(
      taskFailure(texts(1100, 1).score(scorer.option("onError", "keep"), text).collect()).kind,
      "error-ratio"
    )
  }

  for (cache <- Seq(false, true)) test(s"an outage sends it rows only until the first is back, with cache: $cache") {
    val (first, second) = (new Labeller, new Labeller)
    first.fault = _ => Some(Reply.text(502, "down")).filter(_ => first.answers >= 20 && second.answers < 30)
    val options = Seq("fallback.url" -> second.url, "fallback.maxRequestsPerSecond" -> 50, "details" -> true)
    val scorer =
      labelling(first, options ++ Seq("cache" -> newDirectory(), "concurrency" -> 2).drop(if (cache) 0 else 1): _*)
    deploymentsOf(texts(3000).score(scorer, text), 3000)
    assertEquals((first.answered ++ second.answered).sorted, (0 until 3000).toVector)
    assert(second.answers >= 30 && second.answers < 1000, second.answers)
    assert(first.asked.size - first.answers < 30, "The outage was found out for each row anew.")
  }

  test("one that is down itself gives the rows back, so a short outage of the first fails nothing") {
    val (first, second) = (new Labeller, new Labeller)
    second.fault = _ => Some(Reply.text(401, "no such key"))
    first.fault = _ => Some(Reply.text(502, "down")).filter(_ => first.answers >= 20 && second.asked.size < 6)
    val scorer = labelling(first, "fallback.url" -> second.url, "details" -> true, "concurrency" -> 2)
    assertEquals(deploymentsOf(texts(200, 1).score(scorer, text), 200).distinct, Vector("primary"))
    assert(second.asked.nonEmpty)
  }

  for (status <- Seq(401, 404)) test(s"a first scorer that has only ever said $status costs nothing at the fallback") {
    val (first, second) = (new Labeller, new Labeller)
    val scorer = labelling(first, "fallback.url" -> second.url, "startupTimeout" -> "1s", "details" -> true)
    val refuse = (_: Int) => Some(Reply.text(status, "no such thing"))
    first.fault = refuse
    val failure = taskFailure(texts(200).score(scorer, text).collect())
    assertContains(failure.getMessage, "primary: ", "no such thing", "Check its key and its URL")
    assertEquals(second.asked, none)

    first.fault = _ => None
    // Some tasks still meet what the last query has left, while others are answered.
    assertEquals(deploymentsOf(texts(40, 8).score(scorer, text), 40).distinct, Vector("primary"))
    first.fault = refuse
    assertEquals(deploymentsOf(texts(200).score(scorer, text), 200).distinct, Vector("fallback"))
  }

  test("a client secret that the token server refuses costs nothing at the fallback") {
    val (first, second) = (new Labeller, new Labeller)
    val tokens = serve(_ => Reply.text(401, """{"error":"invalid_client"}"""))
    val login = Seq("oauthTokenUrl" -> tokens.url, "oauthClientId" -> "job", "oauthClientSecret" -> "env:JAVA_HOME")
    val scorer = labelling(first, login :+ ("fallback.url" -> second.url): _*)
    assertContains(taskFailure(texts(10).score(scorer, text).collect()).getMessage, "invalid_client")
    assertEquals((first.asked, second.asked), (none, none))
  }

  test("it gets the records that a first scorer lacks, even if that lacks all") {
    val (first, second) = (serve(_ => Reply.text(404, "no such record")), serve(_ => Reply.json("\"found\"")))
    val scorer = Scorer(first.urlOf("/{text}")).option("fallback.url", second.urlOf("/{text}"))
    val scored = texts(100).score(scorer.option("outputType", "string").option("startupTimeout", "1s"), text)
    assertEquals(scored.where("score = 'found'").count(), 100L)
  }

  test("a row that only a fallback could answer fails the task if that is down") {
    val models = new Cascade
    models.large.fault = _ => Some(Reply.text(401, "no such key"))
    assertContains(taskFailure(texts(20, 1).score(models.scorer(), text).collect()).getMessage, "no such key")
  }

  test("if both stay down, the failure names each with its cause") {
    val second = new Labeller
    second.fault = _ => Some(Reply.text(503, "no capacity"))
    val scorer = Scorer(ScriptedServer.deadUrl()).option("fallback.url", second.url).option("protocol", "openai-chat")
    val failure = taskFailure(texts(5, 1).score(scorer.option("startupTimeout", "300ms"), text).collect())
    assertContains(failure.getMessage, "primary: ", "refused", "fallback: ", "no capacity")
  }

  test("a first scorer that has gone silent holds no row after the first timeout") {
    val (first, second, end) = (new Labeller, new Labeller, new CountDownLatch(1))
    first.fault = _ => { end.await(); Some(Reply.hangUp) }
    val options = Seq("fallback.url" -> second.url, "requestTimeout" -> "1s", "details" -> true)
    try
      assertEquals(
        deploymentsOf(texts(50, 1).score(labelling(first, options: _*), text), 50).distinct,
        Vector("fallback")
      )
    finally end.countDown()
  }

  test("two fallbacks that give the same answers share their folder, and estimate keeps a bad row") {
    val models = new Cascade
    for (one <- Seq(models.small, models.large))
      one.fault = row => Some(Reply.text(400, "too long")).filter(_ => row == 1)
    val scorer = models.scorer("cache" -> newDirectory(), "fallback.fallback.maxTokens" -> 500)
    assertEquals(scorer.estimate(texts(20), text).rows, 20L)
    assertEquals(texts(100).score(scorer.option("onError", "keep"), text).where("score IS NULL").count(), 1L)
    assertEquals(models.large.answered, unsure)
  }

  test("with a cache no step is asked twice, whatever minConfidence becomes") {
    val (models, folder) = (new Cascade, newDirectory())
    def run(more: (String, Any)*) =
      models.askedBy(
        deploymentsOf(texts(300, distinct = 100).score(models.scorer(("cache" -> folder) +: more: _*), text), 300)
      )
    assertEquals(run(), (all, unsure))
    assertEquals(run(), (none, none))
    assertEquals(run("minConfidence" -> 0.5), (none, none))
    assertEquals(run("minConfidence" -> 0.97), (none, all.diff(unsure)))
    assertEquals(run("fallback.model" -> "larger"), (none, unsure))
    assertEquals(models.scorer("cache" -> folder).estimate(texts(100), text).requests, 0L)

    // A scorer with no fallback has the first's answers and confidences, and none of the fallback's.
    val alone = texts(100).score(labelling(models.small, "cache" -> folder, "confidence" -> true), text)
    assertEquals(models.askedBy(assertEquals(alone.where("score_details.confidence < 0.9").count(), 20L)), (none, none))
  }

  test("with a cache, a row that only the fallback has answered is not sent again, until it is forgotten") {
    val (models, folder: Path) = (new Cascade, newDirectory())
    models.small.fault = row => Some(Reply.text(400, "too long")).filter(_ => row == 1)
    val scorer = models.scorer("cache" -> folder)
    def run() = models.askedBy(deploymentsOf(texts(100).score(scorer, text), 100))
    assertEquals(run()._2, (1 +: unsure).sorted)
    assertEquals(run(), (none, none))
    assertEquals(labelling(models.small, "cache" -> folder, "confidence" -> true).forget(texts(3), text), 3L)
    val missing = texts(100).score(scorer.option("cacheMode", "only"), text).where("score IS NULL")
    assertEquals(missing.collect().map(_.getInt(0)).toVector, Vector(0, 1, 2))
    val (first, second) = run()
    assertEquals((first.distinct, second), (Vector(0, 1, 2), Vector(0, 1)))
  }

  test("the sample of estimate is stored for both") {
    val (models, folder) = (new Cascade, newDirectory())
    val scorer = models.scorer("cache" -> folder)
    assertEqualsDouble(scorer.estimate(texts(300, distinct = 100), text).cost, Bill, 1e-9)
    assertEquals(models.askedBy(texts(100).score(scorer, text).collect()), (none, none))
  }

  test("one budget holds for both") {
    val models = new Cascade
    val failure = taskFailure(texts(1000).score(models.scorer("budgetCost" -> 0.1, "maxTokens" -> 10), text).collect())
    assertEquals(failure.kind, "budget")
    val spent = 110 * (models.small.answers + 10 * models.large.answers) / 1e6
    assert(spent <= 0.1 && spent > 0.08 && models.large.answers > 0, spent)
  }

  test("a call under a condition, in SQL or below a limit sends only the rows that it needs") {
    val models = new Cascade
    val scorer = models.scorer("details" -> false)
    val some = texts(100).select(when(col("id") < 10, scorer(col("text"))))
    assertEquals(models.askedBy(assertEquals(some.na.drop().count(), 10L)), (all.take(10), Vector(0, 5)))
    assert(models.askedBy(texts(100000).score(scorer, text).where("score = 'odd'").take(3))._1.size < 40)
    spark.sql(
      s"""CREATE OR REPLACE TEMPORARY VIEW cascade USING sluice OPTIONS (function 'cascade', url '${models.small.url}',
        |labels 'even,odd', minConfidence '0.9', fallback.url '${models.large.url}')""".stripMargin
    )
    assertEquals(
      models.askedBy(assertEquals(spark.sql("SELECT cascade('row 5')").head().getString(0), "odd")),
      (Vector(5), Vector(5))
    )
    assertRefused("mapPartitions")(texts(1).score(scorer.option("route", "mapPartitions"), text))
  }
}
