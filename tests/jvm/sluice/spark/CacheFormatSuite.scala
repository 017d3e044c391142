package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import scala.concurrent.duration._
import scala.util.Try

import org.apache.hadoop.fs.Path
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, to_json, udf}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{FaultyDisk, Reply, ScriptedServer}

/** Each sample in `tests/jvm/saved` was written by the first release with its format. Never write one anew. */
class CacheFormatSuite extends CacheSuite {
  private def everyType: DataFrame = spark
    .range(0, 3, 1, 1)
    .selectExpr(
      "id",
      "id = 1 AS yes",
      "tinyint(id) AS tiny",
      "smallint(id) AS small",
      "nullif(int(id), 1) AS whole",
      "float(id / 4) AS single",
      "id / 8 AS wide",
      "cast(id / 2 AS decimal(30, 2)) AS exact",
      "concat('ä', id) AS text",
      "binary('b') AS bytes",
      "date_add(date'1500-01-01', int(id)) AS day",
      "timestamp_seconds(id - 5000000000) AS moment",
      "timestamp_ntz'2024-02-29 13:45:00' AS clock",
      "array(float(id), nullif(float(id), 1)) AS floats",
      "map('k', array(id)) AS entries",
      "named_struct('a', id, 'b', array('x')) AS nested"
    )
    .withColumn("vector", udf((id: Long) => Vectors.dense(id.toDouble, 1)).apply(col("id")))

  private var echo: ScriptedServer = _

  override def beforeEach(context: BeforeEach): Unit = {
    super.beforeEach(context)
    echo = serve(request => Reply.json(request.text))
  }

  // The server acts as a proxy, so that the URL is the same in each run.
  private def echoing(more: (String, String)*): Scorer = {
    val answer = "id bigint, exact decimal(30,2), text string not null comment 'a word', bytes binary, day date, " +
      "moment timestamp, floats array<float>, entries map<string,array<bigint>>, nested struct<b:array<string>>"
    val options = Map("protocol" -> "rest", "onNull" -> "send", "outputType" -> answer, "header.X-Model" -> "echo") ++
      Map("cacheVersion" -> "1", "cache" -> folder, "proxy" -> echo.urlOf(""))
    Scorer("http://model.invalid/echo").options(options ++ more)
  }

  private def inTokyo[A](body: => A) = withConf("spark.sql.session.timeZone" -> "Asia/Tokyo")(body)

  private def scored(more: (String, String)*) = inTokyo {
    val rows = everyType.score(echoing(more: _*), everyType.columns.toSeq)
    rows.select(to_json(col("score"))).collect().map(_.getString(0)).toSeq
  }

  /** Checks the answers against those that need no cache, and gives how many were paid for. */
  private def paid(more: (String, String)*)(implicit at: munit.Location): Int = {
    val before = echo.requests
    val found = scored(more: _*)
    val requests = echo.requests - before
    assertEquals(found, fresh)
    requests
  }

  private lazy val fresh = scored("cache" -> newDirectory().toString)

  private def forget(id: Int, more: (String, String)*) =
    inTokyo(echoing(more: _*).forget(everyType.where(s"id = $id"), everyType.columns.toSeq))

  private val SharesItsFile = 0
  private val anna = "bearerToken" -> "anna"
  private val adopt = "cacheMode" -> "adopt"

  test("answers of every type come back as they were") {
    assertEquals(Seq(paid(), paid()), Seq(3, 0))
    assertContains(fresh(1), "1500-01-02", "1811-07-24", "0.50", "[1.0,null]")
  }

  test("a cache of format 1 still has them, and an earlier release no longer opens it") {
    copySaved("cache-format-1")
    assertEquals(Seq(paid(), paid("nextPage" -> "none")), Seq(0, 0))
    assertEquals(new String(bytesOf(new Path(folder, "_sluice_cache.json")), "UTF-8").trim, """{"version": 2}""")
  }

  test("its answers have their file's time, also once the file is rewritten") {
    copySaved("cache-format-1")
    segments.foreach(files.setTimes(_, System.currentTimeMillis - 10.days.toMillis, -1))
    assertEquals(paid("cacheMaxAge" -> "11d"), 0)
    val before = segments
    assertEquals(forget(SharesItsFile), 1L)
    assertEquals(segments.diff(before).size, 1)
    assertEquals(Seq(paid("cacheMaxAge" -> "11d"), paid("cacheMaxAge" -> "9d")), Seq(1, 2))
  }

  test("where it lacks the account, its answers are refused until one account adopts them") {
    copySaved("cache-format-1")
    val before = allFiles
    for (options <- Seq(Seq(anna), Seq("header.Cookie" -> "a=b"), Seq(anna, "cacheScope" -> "acme"))) {
      val refusal = taskFailure(scored(options: _*))
      assertEquals(refusal.kind, "cache")
      assertContains(refusal.getMessage, "whose they are", "cacheMode=adopt")
    }
    assertEquals((echo.requests, allFiles), (0, before))
    assertEquals(Seq(paid(anna, adopt), paid(anna)), Seq(0, 0))
    assertEquals(Seq(paid("bearerToken" -> "bert", adopt), paid()), Seq(3, 3))
  }

  test("a run without a credential does not take them from their account") {
    copySaved("cache-format-1")
    assertEquals(paid(), 0)
    assertContains(taskFailure(scored(anna)).getMessage, "cacheMode=adopt")
    assertEquals(Seq(paid(anna, adopt), paid(anna), paid()), Seq(0, 0, 3))
  }

  test("an adoption that is killed at any step loses nothing") {
    val finished = (1 to 20).find { step =>
      files.delete(new Path(folder), true)
      copySaved("cache-format-1")
      files.delete(new Path(folder, "._sluice_cache.json.crc"), false)
      val left = new AtomicInteger(step)
      val outcome = FaultyDisk.during { (action, _) =>
        Some("killed").filter(_ => action != "open" && left.decrementAndGet() <= 0)
      }(Try(scored(anna, adopt, "cache" -> s"faulty://$folder")))
      assertEquals(paid(anna, adopt), 0)
      outcome.isSuccess
    }
    assert(finished.exists(_ > 3), finished)
  }

  // In the sample, the second one's answers were then given a deployment and a confidence.
  private val ofSecondFormat = Seq(
    Seq(anna, "header.Cookie" -> "a=b", "params" -> """{"api_key": "anna", "mode": "echo"}"""),
    Seq(anna, "cacheScope" -> "acme", "cacheBy" -> "tiny")
  )

  test("a cache of format 2 still has them, and a rewrite keeps who answered and how surely") {
    copySaved("cache-format-2")
    for (options <- ofSecondFormat) assertEquals(paid(options: _*), 0)
    assertEquals(forget(0, ofSecondFormat.last: _*), 1L)
    val marked = spark.read.parquet(segments.map(_.toString): _*).where("deployment = 'east' AND confidence = 0.75")
    assertEquals(marked.count(), 2L)
  }

  test("a null that is skipped or required does not get the answer that it once had") {
    assert(!scored().contains(null))
    assertEquals(scored("onNull" -> "skip").map(_ == null), Seq(false, true, false))
    assertEquals(taskFailure(scored("required" -> "whole")).kind, "invalid")
    assertEquals(forget(1, "onNull" -> "skip"), 1L)
  }
}
