package sluice.spark

import org.apache.spark.SparkException
import org.apache.spark.scheduler.{SparkListener, SparkListenerStageCompleted}
import org.apache.spark.sql.Dataset

import sluice.{Features, Score, Scorer}
import sluice.testing._

/** `Dataset[Features]` to `Dataset[Score]`. */
class TypedRouteSuite extends EngineSuite {
  private lazy val spark = SharedSpark.session
  import spark.implicits._

  private def features(rows: Int, partitions: Int): Dataset[Features] =
    spark.range(0, rows.toLong, 1, partitions).map(n => Model.row(n))

  test("a Dataset and an RDD are scored in order, empty partitions and all") {
    val scorer = Scorer(serve().url).option("batchSize", 64)
    assertEquals(features(5000, 3).mapPartitions(scorer.score).collect().toVector, Model.expected(5000))
    assertEquals(features(3, 8).rdd.mapPartitions(scorer.score).collect().toVector, Model.expected(3))
  }

  test("tryScore gives a Dataset of scores and errors") {
    val rows = Seq(Model.row(1), Features("hollow", null), Model.row(2)).toDS().coalesce(1)
    val results = rows.mapPartitions(Scorer(serve().url).tryScore).collect().toVector
    assertEquals(results.map(_.score.isDefined), Vector(true, false, true))
    assertEquals(results.flatMap(result => result.error.map(result.id -> _.kind)), Vector("hollow" -> "invalid"))
  }

  test("limit(1) reads little, and its task's end frees the stream") {
    val server = serve()
    val scorer = Scorer(server.url).option("batchSize", 10).option("prefetch", 4)
    assertEquals(features(10000000, 1).mapPartitions(scorer.score).limit(1).collect().toVector, Model.expected(1))
    assert(server.requests <= 5, server.requests)
  }

  test("two scorers chained in one task share one request slot") {
    val scorer = Scorer(serve().url).option("batchSize", 10).option("concurrency", 1)
    val twice = features(1000, 2)
      .mapPartitions(scorer.score)
      .map(first => Features(first.id, Array(0f, first.score, 0f, 0f)))
      .mapPartitions(scorer.score)
    assertEquals(twice.collect().toVector, Model.expected(1000).map(first => Score(first.id, 2 * first.score)))
  }

  test("an upstream failure and a server's refusal each reach the driver") {
    val broken = features(1000, 1).map(row => if (row.id == "row-500") sys.error("the disk is gone") else row)
    val scorer = Scorer(serve().url).option("batchSize", 10)
    assertContains(intercept[SparkException](broken.mapPartitions(scorer.score).collect()).getMessage, "disk is gone")

    val url = serve(_ => Reply.text(404, "no such model")).url
    val refused = intercept[SparkException](features(5, 1).mapPartitions(Scorer(url).score).collect())
    assertContains(refused.getMessage, "sluice.SluiceException", url, "404", "no such model", "'row-0'")
  }

  test("options come from the session's configuration too, and are checked on the driver") {
    val server = serve()
    val scorer = Scorer(server.url)
    try {
      spark.conf.set("spark.sluice.batchSize", "25")
      assertEquals(features(100, 1).mapPartitions(scorer.score).collect().toVector, Model.expected(100))
      assertEquals(server.requests, 4)
      spark.conf.set("spark.sluice.batchSize", "many")
      assertContains(intercept[IllegalArgumentException](scorer.score).getMessage, "spark.sluice.batchSize")
    } finally spark.conf.unset("spark.sluice.batchSize")
  }

  test("a stage's accumulators tell its rows, requests and bytes, and the settings in force") {
    @volatile var totals = Map.empty[String, Any]
    val listener = new SparkListener {
      override def onStageCompleted(stage: SparkListenerStageCompleted): Unit =
        totals ++= stage.stageInfo.accumulables.values.flatMap(one => one.name.zip(one.value))
    }
    spark.sparkContext.addSparkListener(listener)
    try {
      val scorer = Scorer(serve().url).option("batchSize", 100).option("concurrency", 3)
      features(1000, 2).mapPartitions(scorer.score).collect()
      eventually(
        assertEquals(Seq("rows", "requests").flatMap(name => totals.get(s"sluice: $name")), Seq[Any](1000L, 10L))
      )
      assert(totals("sluice: bytes sent").asInstanceOf[Long] >= 1000 * 4 * Model.Width)
      assertEquals(Seq("batch size", "concurrency").map(name => totals(s"sluice: avg $name")), Seq[Any](100.0, 3.0))
    } finally spark.sparkContext.removeSparkListener(listener)
  }

  test("the engine's records reach Spark's log, under the logger sluice") {
    Warnings.during { warnings =>
      val dead = ScriptedServer.deadUrl()
      val scorer = Scorer(dead, serve().url).option("batchSize", 10)
      assertEquals(features(500, 1).mapPartitions(scorer.score).collect().toVector, Model.expected(500))
      eventually(assertContains(warnings.toString, dead, "refused"))
    }
  }
}
