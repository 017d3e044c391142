package sluice.spark

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.functions.col

import sluice.sql.syntax._
import sluice.testing.Reply

/** It runs on S3A too. [[CacheFaultsSuite]] has the races. */
class CacheForgetSuite extends CacheSuite {
  private def forget(ids: Int*) = scorer.forget(rowsWith(ids), vector)

  // Two ids may have one score, so these tests give each its own.
  private def runWithIds(ids: Seq[Int], by: sluice.Scorer = scorer) = {
    fault = sent => Some(Reply.scores(sent.map(_.toFloat)))
    sentBy(rowsWith(ids).score(by, vector).write.format("noop").mode("append").save())
  }

  test("the answers are in no file afterwards, and every other row is still a hit") {
    runWithIds(0 until 40000)
    runWithIds(0 until 100, scorer.option("cacheMode", "refresh"))
    val gone = 0 until 40000 by 37
    assertEquals(forget(gone ++ Seq(0, 37, 50000): _*), gone.size.toLong)
    assertEquals(storedValues.toSet, (0 until 40000).diff(gone).map(_.toDouble).toSet)
    assertEquals(forget(gone: _*), 0L)
    assertEquals(runWithIds(0 until 40000), gone.toVector)
  }

  test("nor in one that is damaged or half written, nor in an error") {
    runWithIds(Seq(1))
    val bytes = bytesOf(segments.head)
    write(new Path(segments.head.getParent, "_unfinished-1"), bytes)
    write(segments.head, bytes.dropRight(1))
    fault = _ => Some(Reply.text(200, "odd"))
    assertEquals(rowsWith(Seq(2), 1).score(scorer.option("onError", "keep"), vector).where("score IS NULL").count(), 1L)
    def holders = allFiles.filter(_.getParent.getName.startsWith("bucket="))
    assertEquals(holders.size, 3)
    assertEquals(forget(1, 2), 0L)
    assertEquals(holders, Vector.empty)
  }

  test("the answers that stay keep their time") {
    runWithIds(0 until 20)
    def times =
      spark.read.parquet(segments.map(_.toString): _*).where("value > 0").select("value", "time").collect().toSet
    val before = times
    assertEquals(forget(0), 1L)
    assertEquals(times, before)
  }

  test("Columns and SQL name the rows too, and another scorer's answers stay") {
    val other = scorer.option("cacheVersion", "2")
    Seq(scorer, other).foreach(run(0 until 6, 2, _))
    assertEquals(scorer.forget(table(2), Seq(col("vector"))), 2L)
    scorer.register(spark, "forgetful")
    table(5).createOrReplaceTempView("leavers")
    spark.sql(
      "CREATE OR REPLACE TEMPORARY VIEW erased USING sluice OPTIONS (forget 'SELECT forgetful(vector) FROM leavers')"
    )
    assertEquals(
      sentBy(assertEquals(spark.table("erased").collect().map(_.getString(0)).toSeq, Seq("3"))),
      Vector.empty
    )
    assertEquals((run(0 until 6), run(0 until 6, 2, other)), ((0 until 5).toVector, Vector.empty[Int]))
  }

  test("SQL erases nothing for a query that leaves out rows after its call") {
    run(0 until 3)
    scorer.register(spark, "forgetful")
    table(3).createOrReplaceTempView("leavers")
    val queries = Seq(
      "SELECT * FROM (SELECT id, forgetful(vector) FROM leavers) WHERE id = 1",
      "SELECT if(id = 1, forgetful(vector), null) FROM leavers",
      "SELECT forgetful(vector) FROM leavers LIMIT 1"
    )
    for (query <- queries)
      assertRefused("one call and nothing else")(spark.read.format("sluice").option("forget", query).load().collect())
    assertEquals(run(0 until 3), Vector.empty)
  }

  test("a folder that is no cache, and an age in months, are refused") {
    val elsewhere = scorer.option("cache", s"$folder-typo")
    assertContains(taskFailure(elsewhere.forget(table(1), vector)).getMessage, "nothing was erased")
    assertRefused("in days")(table(1).score(scorer.option("cacheMaxAge", "6M"), vector))
    assertEquals(run(Seq(1), 1, scorer.option("cacheMaxAge", "730d")), Vector(1))
  }

  test("a scorer that has no answers there says so") {
    run(Seq(1))
    Warnings.during { log =>
      assertEquals(scorer.option("cacheVersion", "2").forget(table(2), vector), 0L)
      assertContains(log.toString, "has no answers for this scorer", "cacheVersion")
    }
    assertEquals(scorer.forget(table(2).where("false"), vector), 0L)
  }
}
