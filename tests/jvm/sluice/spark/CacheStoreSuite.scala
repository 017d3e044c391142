package sluice.spark

import java.nio.charset.StandardCharsets.ISO_8859_1

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._

import org.apache.commons.io.IOUtils
import org.apache.hadoop.fs.Path

import sluice.sql.syntax._

/** The files of a cache. It runs on S3A too. */
class CacheStoreSuite extends CacheSuite {
  private def bytesOf(path: Path) = {
    val in = files.open(path)
    try IOUtils.toByteArray(in)
    finally in.close()
  }

  private def write(path: Path, bytes: Array[Byte]): Unit = {
    val out = files.create(path)
    try out.write(bytes)
    finally out.close()
  }

  private def refusal = taskFailure(table(1).score(scorer, vector).collect())

  test("it is Parquet that Spark reads, with the answers and no secret") {
    run(0 until 20, by = scorer.option("bearerToken", "marker").option("cacheVersion", "june"))
    val own = segments.head.getParent.getParent
    val stored = spark.read.parquet(own.toString)
    assertEquals(stored.columns.toSeq, Seq("key", "value", "bucket"))
    assertEquals(stored.collect().map(_.getDouble(1)).toSeq.sorted, (0L until 20).map(expected).sorted)
    val texts = (segments :+ new Path(own, "_scorer.txt")).map(path => new String(bytesOf(path), ISO_8859_1))
    assertContains(texts.last, server.url, "cacheVersion: june")
    assert(!texts.exists(_.contains("marker")))
  }

  test("a damaged or half-written segment costs its own rows, with a warning") {
    run(0 until 200, 1)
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
    write(new Path(folder, "_sluice_cache.json"), """{"version": 2}""".getBytes(ISO_8859_1))
    assertContains(refusal.getMessage, "format 2", "Upgrade")
    assertEquals(server.requests, 0)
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
