package sluice.spark

import java.io.File

import org.apache.commons.io.FileUtils
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, to_json, udf}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.Reply

/** `tests/jvm/saved/cache-format-1` was written by the first release with a cache. Never write it anew. */
class CacheFormatSuite extends FrameSuite {
  private val saved = new File(sys.props.getOrElse("sluice.checkout", "."), "tests/jvm/saved/cache-format-1")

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

  private def scored(url: String, cache: File, more: (String, String)*) =
    withConf("spark.sql.session.timeZone" -> "Asia/Tokyo") {
      val answer = "id bigint, exact decimal(30,2), text string not null comment 'a word', bytes binary, day date, " +
        "moment timestamp, floats array<float>, entries map<string,array<bigint>>, nested struct<b:array<string>>"
      val options =
        Map("protocol" -> "rest", "onNull" -> "send", "outputType" -> answer, "header.X-Model" -> "echo") ++ more
      val scorer = Scorer(url).options(options).option("cacheVersion", "1").option("cache", cache.getPath)
      everyType.score(scorer, everyType.columns.toSeq).select(to_json(col("score"))).collect().map(_.getString(0)).toSeq
    }

  test("answers of every type come back as they were, and a cache of format 1 still has them") {
    val echo = serve(request => Reply.json(request.text))
    val cache = newDirectory().toFile
    val fresh = scored(echo.url, cache)
    assertEquals(scored(echo.url, cache), fresh)
    assertEquals(echo.requests, 3)
    assertContains(fresh(1), "1500-01-02", "1811-07-24", "0.50", "[1.0,null]")

    val copy = newDirectory().toFile
    FileUtils.copyDirectory(saved, copy)
    assertEquals(scored("http://model.invalid/echo", copy, "proxy" -> echo.urlOf("")), fresh)
    assertEquals(echo.requests, 3)
  }

  test("a null that is skipped or required does not get the answer that it once had") {
    val echo = serve(request => Reply.json(request.text))
    val cache = newDirectory().toFile
    assert(!scored(echo.url, cache).contains(null))
    assertEquals(scored(echo.url, cache, "onNull" -> "skip").map(_ == null), Seq(false, true, false))
    assertEquals(taskFailure(scored(echo.url, cache, "required" -> "whole")).kind, "invalid")
  }
}
