package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import scala.util.{Random, Try}

import org.apache.spark.SparkEnv
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.{col, spark_partition_id, when}

import sluice.{Features, Scorer}
import sluice.sql.syntax._
import sluice.testing.Reply

/** Counts at the server the rows that are paid for. */
class CacheCostSuite extends CacheSuite {
  private val withRepeats = new Random(1).shuffle((0 until 3000).map(_ % 900))

  test("each input is paid for once, whatever the partitions, and tomorrow only the new ones") {
    assertEquals(run(withRepeats, 3), (0 until 900).toVector)
    assertEquals(run(withRepeats, 7), Vector.empty)
    assertEquals(run(0 until 909, 1), (900 until 909).toVector)
    server.close()
    assertEquals(run(withRepeats.reverse), Vector.empty)
  }

  test("dedupe alone needs no folder") {
    for (_ <- 1 to 2)
      assertEquals(run(withRepeats, 3, Scorer(server.url).option("dedupe", true)), (0 until 900).toVector)
  }

  test("an input in half of the rows is sent once, though its rows fill many batches") {
    val ids = (0 until 40000).map(i => if (i % 2 == 0) 7 else i % 50)
    assertEquals(run(ids, 2, scorer.option("maxMemory", "1m")), (1 until 50 by 2).toVector)
  }

  test("what can change an answer retires it, and what cannot does not") {
    val base = scorer.option("header.X-Api-Key", "first-secret").option("bearerToken", "first-secret")
    assertEquals(run(Seq(1), 1, base), Vector(1))
    val same = Seq(
      "bearerToken" -> "other",
      "header.X-Api-Key" -> "other",
      "header.X-RapidAPI-Key" -> "new",
      "batchSize" -> "5",
      "concurrency" -> "1"
    ) ++
      Seq(
        "onError" -> "keep",
        "details" -> "true",
        "onNull" -> "skip",
        "outputType" -> "DOUBLE",
        "replyType" -> "float32"
      )
    assertEquals(run(Seq(1), 1, base.options(same.toMap)), Vector.empty)
    val changed = Seq("cacheVersion" -> "2", "header.X-Routing-Key" -> "b", "width" -> "4", "sendAs.vector" -> "x")
    for (
      other <- changed.map(pair => base.option(pair._1, pair._2)) :+ Scorer(server.url + "?v=2").option("cache", folder)
    )
      assertEquals(run(Seq(1), 1, other), Vector(1), other)
    assertEquals(sentBy(rowsWith(Seq(1)).score(base.option("outputType", "float"), vector).collect()), Vector(1))
  }

  test("a Column and SQL share the answers of score, and send only the rows that meet their condition") {
    run(0 until 5)
    scorer.register(spark, "cached")
    table(100).createOrReplaceTempView("numbers")
    assertEquals(
      sentBy(table(100).select(when(col("id") < 10, scorer(col("vector")))).collect()),
      (5 until 10).toVector
    )
    val query = spark.sql("SELECT id, IF(id < 12, cached(vector), NULL) AS score FROM numbers")
    assertEquals(sentBy(assertScored(query.where("score IS NOT NULL"), 0 until 12)), Vector(10, 11))
  }

  test("rows keep their partition, and a sort below holds above") {
    val sorted = table(500, 3).orderBy(col("name").desc).withColumn("before", spark_partition_id())
    val scored = sorted.score(scorer, vector).select(col("name"), col("before") === spark_partition_id()).collect()
    assertEquals(scored.toSeq, (0 until 500).map(id => s"näme-$id").sorted.reverse.map(Row(_, true)))
  }

  test("rows keep their order where one input, or none, fills more than a sort holds in memory") {
    val rows = table(90000, 2).selectExpr(
      "id",
      "repeat('x', 600) AS filler",
      "IF(id % 3 = 0, NULL, array(float(IF(id % 3 = 1, 7, id % 50)), 0F, 0F, 0F)) AS vector"
    )
    val scored = rows
      .score(scorer.option("onNull", "skip"), vector)
      .selectExpr("id", "score <=> vector[0] AND length(filler) = 600")
    assertEquals(sentBy(assert(scored.collect().toSeq == (0L until 90000L).map(Row(_, true)))), (0 until 50).toVector)
  }

  test("a large partition keeps its order") {
    val scored = table(300000, 2).coalesce(1).union(table(3, 1)).selectExpr("id", "array(id % 9, 1, 2, 3) AS vector")
    val ids = scored.score(Scorer(server.url).option("dedupe", true), vector).where("score > 0").select("id").collect()
    assert(ids.map(_.getLong(0)).toSeq == (0L until 300000) ++ (0L until 3))
  }

  test("an input with more rows than a sort holds is paid for once, and its rows arrive whole and in order") {
    // Half the rows share an input, and the others come in distant pairs. With 160 MB, one merge is not enough.
    val input = "IF(id % 2 = 0, 0, id % 4000)"
    val text = "repeat(lpad(string(id), 10, '.'), IF(id % 2 = 0, 4000, 1))"
    val rows = spark.range(0, 8000, 1, 1).selectExpr("id", s"array($input, 1, 2, 3) AS vector", s"$text AS text")
    def check() = sentBy {
      val found = rows.score(scorer, vector).selectExpr("id", s"text = $text AND score > 0").collect()
      assert(found.map(row => row.getLong(0) -> row.getBoolean(1)).toSeq == (0L until 8000).map(_ -> true))
    }
    assertEquals(check(), 0 +: (1 until 4000 by 2).toVector)
    assertEquals(check(), Vector.empty)
    val left = SparkEnv.get.blockManager.diskBlockManager.getAllFiles().filter(_.getName.startsWith("temp_local"))
    assertEquals(left.toList, Nil)
  }

  test("a few rows to show cost a few rows, with no shuffle") {
    val scored = table(100000, 4).score(scorer, vector)
    assertEquals(
      sentBy(assertEquals(scored.take(21).map(_.getLong(0)).toSeq, (0L until 21).toSeq)),
      (0 until 21).toVector
    )
    val filtered = scored.where("score > 100").limit(3)
    assert(sentBy(assertEquals(filtered.collect().length, 3)).size < 300)
    assert(!filtered.queryExecution.toRdd.toDebugString.contains("RowExchange"))
  }

  test("details and metrics show the hits") {
    run(Seq(1))
    val scored = rowsWith(Seq(1, 2, 2), 1).score(scorer.option("details", true), vector)
    val details =
      scored.collect().map(_.getStruct(4)).map(one => (one.getAs[Boolean]("cached"), one.getAs[Int]("attempts")))
    assertEquals(details.toSeq, Seq(true -> 0, false -> 1, true -> 0))
    assertEquals(Seq("rows", "cached rows").map(scoreNodes(scored).head.metrics(_).value), Seq(3L, 2L))
  }

  test("a run after failures sends those rows, and does not take them for a bad service") {
    val bad = (0 until 600 by 30).toSet
    run((0 until 600).filterNot(bad), 1)
    fault = ids => Some(Reply.text(422, "no")).filter(_ => ids.exists(id => bad(id.toInt)))
    // Another token is another model to the engine, as in a new application.
    val anew = scorer.options(Map("bearerToken" -> "another", "startupTimeout" -> "1s", "onError" -> "keep"))
    val failed = rowsWith((0 until 600) :+ 30, 1).score(anew, vector).where("score_error.status = 422")
    val sent = sentBy(assertEquals(failed.count(), bad.size + 1L)).toSet
    assertEquals(sent, bad)
    fault = _ => None
    assertEquals(run(0 until 600), bad.toVector.sorted)
  }

  test("cached rows count as good ones for maxErrorRatio") {
    val rows = table(20000, 1).selectExpr("IF(id % 15 = 0, array(float(id)), vector) AS vector")
    val scored = rows.score(scorer.option("onError", "keep").option("width", 4), vector).where("score IS NULL")
    assertEquals(scored.count(), 1334L)
    val anew = rows.score(scorer.option("onError", "keep").option("width", 4), vector).where("score IS NULL")
    for (again <- Seq(scored, anew)) assertEquals(sentBy(assertEquals(again.count(), 1334L)), Vector.empty)
  }

  test("rows with a null count for maxErrorRatio by their share of all rows, however uneven the partitions") {
    val kept = Scorer(server.url).option("dedupe", true).option("onError", "keep")
    def nulls(rows: DataFrame, oneIn: Int) =
      rows.selectExpr(s"IF(id % $oneIn = 0, NULL, vector) AS vector").score(kept, vector).where("score IS NULL").count()
    for (rows <- Seq(table(20000, 8), table(160000, 8).where("id < 20000"))) {
      assertEquals(nulls(rows, 20), 1000L)
      assertEquals(taskFailure(nulls(rows, 5)).kind, "error-ratio")
    }
  }

  test("a limit above a join that reads all rows leaves each input sent once") {
    val scored = rowsWith(withRepeats, 3).score(Scorer(server.url).option("dedupe", true), vector)
    withConf("spark.sql.autoBroadcastJoinThreshold" -> "-1") {
      assertEquals(sentBy(scored.join(spark.range(900), "id").take(20)), (0 until 900).toVector)
    }
  }

  test("a task that fails or is cancelled loses only the rows in flight") {
    val random = new Random(7)
    val paced = scorer.option("batchSize", 10).option("concurrency", 2)
    val sent = (1 to 4).flatMap { round =>
      val left = new AtomicInteger(3 + random.nextInt(10))
      fault = _ =>
        if (left.decrementAndGet() > 0) None
        else if (round % 2 == 0) Some(Reply.text(402, "pay"))
        else { spark.sparkContext.cancelAllJobs(); Some(Reply.stall) }
      sentBy {
        assert(Try(rowsWith(0 until 1000).score(paced, vector).collect()).isFailure)
        assertEngineIdle()
        eventually(assertEquals(spark.sparkContext.statusTracker.getExecutorInfos.map(_.numRunningTasks).sum, 0))
      }
    }
    fault = _ => None
    val all = sent ++ run(0 until 1000, 2, paced)
    assertEquals(all.distinct.size, 1000)
    // In each round, for each of two tasks: two requests under way, and two replies that it had yet to take.
    assert(all.size - 1000 <= 4 * 2 * 4 * 10 && sent.distinct.size > 200, all.size)
    assert(all.groupBy(identity).count(_._2.size == 1) > 1000 - sent.distinct.size + 50)
  }

  test("a bad row is named by the place that it came from") {
    fault = ids => Some(Reply.text(422, "no")).filter(_ => ids.contains(77L))
    assertContains(
      taskFailure(table(100).score(scorer, vector).collect()).getMessage,
      "id '77' (row 28 of partition 1)"
    )
  }

  test("a stream pays once for a row of any micro-batch") {
    val source = newDirectory().toString
    val events = spark.readStream.schema(table(1).schema).parquet(source).score(scorer, vector)
    val query = events.writeStream.format("memory").queryName("cachedEvents").start()
    val sent = sentBy {
      try
        for (rows <- Seq(5L, 8L)) {
          table(rows, 1).write.mode("append").parquet(source)
          query.processAllAvailable()
        }
      finally query.stop()
    }
    assertScored(spark.table("cachedEvents"), (0 until 5) ++ (0 until 8))
    assertEquals(sent, (0 until 8).toVector)
  }

  test("a path or a route that cannot serve says so") {
    assertRefused("without ~")(scorer.option("cache", "~/answers"))
    assertContains(
      taskFailure(table(1).score(scorer.option("cache", "run:1"), vector).collect()).getMessage,
      "Write it like"
    )
    assertRefused("cache and dedupe", "DataFrame")(scorer.score(Iterator(Features("a", Array(1f)))))
    assertRefused("cache and dedupe", "route")(table(1).score(scorer.option("route", "mapPartitions"), vector))
  }
}
