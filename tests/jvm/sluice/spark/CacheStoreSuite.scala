package sluice.spark

import java.nio.charset.StandardCharsets.ISO_8859_1

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.Row

import sluice.sql.syntax._
import sluice.testing.Reply

/** The files of a cache. It runs on S3A too. */
class CacheStoreSuite extends CacheSuite {
  private def refusal = taskFailure(table(1).score(scorer, vector).collect())

  test("it is Parquet that Spark reads, with the answers and no secret") {
    run(
      0 until 20,
      by = scorer.option("bearerToken", "marker").option("header.X-Session", "marker").option("cacheVersion", "june")
    )
    val own = segments.head.getParent.getParent
    val stored = spark.read.parquet(own.toString)
    assertEquals(stored.columns.toSeq, Seq("key", "value", "time", "deployment", "confidence", "bucket"))
    assertEquals(stored.collect().map(_.getDouble(1)).toSeq.sorted, (0L until 20).map(expected).sorted)
    def text(path: Path) = new String(bytesOf(path), ISO_8859_1)
    assertContains(text(new Path(own, "_scorer.txt")), server.url, "cacheVersion: june")
    assert(!allFiles.exists(text(_).contains("marker")))
  }

  test("a damaged or half-written segment costs its own rows, with a warning") {
    (0 until 200).grouped(40).foreach(run(_, 1))
    val harmed = segments.take(3)
    val lost = spark.read.parquet(harmed.map(_.toString): _*).count()
    val bytes = harmed.map(bytesOf)
    write(harmed(0), bytes(0).take(bytes(0).length / 2))
    write(harmed(1), bytes(1).updated(60, (bytes(1)(60) ^ 1).toByte))
    write(harmed(2), Array.emptyByteArray)
    write(new Path(harmed(0).getParent, "_unfinished-1"), bytes(0).take(10))
    Warnings.during { log =>
      assertEquals(run(0 until 200, 1).size.toLong, lost)
      harmed.foreach(path => assertContains(log.toString, path.getName))
    }
    assertEquals(run(0 until 200, 1), Vector.empty)
  }

  test("a folder that is not a cache, or is of a later format, is refused and left as it was") {
    write(new Path(folder, "report.csv"), Array[Byte](1))
    assertEquals(refusal.kind, "cache")
    assertContains(refusal.getMessage, "is not a cache", "new folder")
    assertEquals(files.listStatus(new Path(folder)).map(_.getPath.getName).toSeq, Seq("report.csv"))
    write(new Path(folder, "_sluice_cache.json"), """{"version": 3}""".getBytes(ISO_8859_1))
    assertContains(refusal.getMessage, "format 3", "Upgrade")
    assertEquals(server.requests, 0)
  }

  test("the answers are used when a rule for old files has deleted all that describes them") {
    run(0 until 20)
    allFiles.diff(segments).foreach(files.delete(_, false))
    assertEquals(run(0 until 21), Vector(20))
    assert(files.exists(new Path(folder, "_sluice_cache.json")))
  }

  test("outputs may differ only in their letter case") {
    val echo = serve(_ => Reply.json("""{"p": 1, "P": 2, "deep": [{"q": 3, "Q": 4}]}"""))
    val both = sluice.Scorer(echo.urlOf("/{id}")).option("outputType", "p int, P int, deep array<struct<q:int,Q:int>>")
    for (_ <- 1 to 2) {
      val found = spark.range(1).score(both.option("cache", folder), Seq("id")).collect().head.getStruct(1)
      assertEquals(found, Row(1, 2, Seq(Row(3, 4))))
    }
    assertEquals(echo.requests, 1)
  }

  test("large rows and large answers arrive whole, and in order among small ones") {
    val echo = serve(request => Reply.http(200, request.body))
    val options = Map("protocol" -> "rest", "body" -> "raw", "replyFormat" -> "text", "cache" -> folder)
    val rows = spark.range(0, 12, 1, 3).selectExpr("id", "repeat(string(id % 8), IF(id % 2 = 0, 5000001, 3)) AS text")
    for (_ <- 1 to 2) {
      val found = rows.score(sluice.Scorer(echo.url).options(options), Seq("text")).selectExpr("id", "text = score")
      assertEquals(found.collect().toSeq, (0L until 12L).map(Row(_, true)))
    }
    assertEquals(echo.requests, 8)
  }

  test("queries share it at once, and compaction keeps the files few and every answer") {
    val rounds = (0 until 14).map(round => round * 40 until (round + 1) * 40 + 5)
    val jobs = rounds
      .grouped(7)
      .toList
      .map(own => Future(own.foreach(part => assertScored(rowsWith(part, 1).score(scorer, vector), part))))
    Await.result(Future.sequence(jobs), 10.minutes)
    assert(segments.groupBy(_.getParent).values.forall(_.size < 11), segments.size)
    assertEquals(run(0 until 565), Vector.empty)
  }
}
