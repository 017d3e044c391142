package sluice.spark

import org.apache.spark.sql.Row
import org.apache.spark.sql.functions.{col, lit, repeat, spark_partition_id}
import org.apache.spark.sql.types.{DoubleType, MetadataBuilder, StructField}

import sluice.Scorer
import sluice.sql.Scoring
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

class FrameScoringSuite extends FrameSuite {
  onBothRoutes("every column, partition and row stays in place while replies overtake one another") { route =>
    val server = serve { request =>
      if (request.number % 3 == 1) Thread.sleep(20)
      Model.handler()(request)
    }
    val input = table(500, partitions = 3).withColumn("partition", spark_partition_id())
    val scored = input.score(route(Scorer(server.url)).option("batchSize", 37L), vector, "churn")
    assertEquals(scored.schema, input.schema.add(StructField("churn", DoubleType)))
    assertEquals(
      scored.withColumn("after", spark_partition_id()).collect().toVector,
      input.collect().toVector.map(row => Row.fromSeq(row.toSeq ++ Seq[Any](expected(row.getLong(0)), row.getInt(3))))
    )
  }

  onBothRoutes("columns of any type, of one name or with metadata pass through") { route =>
    val marked = new MetadataBuilder().putString("comment", "kept").build()
    val others = Seq(
      "map('k', id) as m",
      "named_struct('a', name, 'b', array(id, null)) as s",
      "cast(name as binary) as `a.b`",
      "if(id = 1, null, cast(id / 3 as decimal(38, 20))) as d",
      "timestamp'2024-02-29 01:02:03.000004' as t",
      "null as nothing",
      "id + 1 as twice",
      "id + 2 as twice"
    )
    val input = table(3).withMetadata("name", marked).selectExpr("*" +: others: _*)
    val scored = input.score(route(new CountingModel().scorer), vector)
    assertEquals(scored.drop("score").schema.prettyJson, input.schema.prettyJson)
    assertEquals(scored.drop("score").collect().toVector, input.collect().toVector)
    assertEquals(scored.collect().toVector.map(_.getAs[Double]("score")), Vector(0L, 1L, 2L).map(expected))
  }

  onBothRoutes("empty partitions send nothing") { route =>
    val model = new CountingModel
    assertScored(table(40, partitions = 4).where("id = 25").score(route(model.scorer), vector), Seq(25))
    assertEquals(model.server.requests, 1)
  }

  onBothRoutes("a scorer takes another's score as its feature") { route =>
    val doubler = serve(request => Reply.scores(request.rows(1).map(_.head * 2)))
    val first = table(3000).score(route(new CountingModel().scorer).option("batchSize", 100L), vector, "first")
    val second = first.score(route(Scorer(doubler.url)).option("batchSize", 70L), Seq("first"), "second")
    assertScored(second.select(col("id"), (col("second") / 2).as("score")), 0 until 3000)
  }

  onBothRoutes("with onError=keep only the bad rows get an error") { route =>
    val server = serve { request =>
      if (request.rows().exists(_.head == 40)) Reply.text(400, "no förty") else Model.handler()(request)
    }
    val input = table(100).selectExpr("id", "case id when 7 then null when 9 then array(1f) else vector end as vector")
    val scored = input.score(route(Scorer(server.url)).option("onError", "keep"), vector)
    assertEquals(scored.schema("score_error").dataType.simpleString, "struct<kind:string,status:int,message:string>")
    val (good, bad) = scored.collect().toVector.partition(_.isNullAt(3))
    assertEquals(good.map(_.getDouble(2)), (0L until 100L).filterNot(Set(7L, 9L, 40L)).map(expected).toVector)
    assertEquals(
      bad.map(row => Row(row.get(0), row.get(2), row.getStruct(3).get(0), row.getStruct(3).get(1))),
      Vector(Row(7L, null, "invalid", null), Row(9L, null, "invalid", null), Row(40L, null, "rejected", 400))
    )
    assertContains(bad.last.getStruct(3).getString(2), "no förty")
  }

  onBothRoutes("with onError=fail the error names the row by its id and place") { route =>
    val input = table(100).selectExpr("name", "id + 1000 as customerID", "if(id = 73, null, vector) as vector")
    val scorer = route(new CountingModel().scorer).option("batchSize", 10L)
    val message = taskFailure(input.score(scorer, vector).collect()).getMessage
    assertContains(message, "customerID '1073'", "row 24 of partition 1", "'vector' is null")
  }

  onBothRoutes("an id that is a feature stays out of the error") { route =>
    val input = frame("user_id bigint, x float", Row(987654L, null))
    val scorer = route(new CountingModel(2).scorer).option("required", "X")
    val message = taskFailure(input.score(scorer, Seq("user_id", "x")).collect()).getMessage
    assertContains(message, "row 1 of partition 0", "'x' is null")
    assert(!message.contains("987654"), message)
  }

  onBothRoutes("wide rows that wait for a stalled server count against maxMemory") { route =>
    val gate = new java.util.concurrent.Semaphore(0)
    val sizes = new java.util.concurrent.ConcurrentLinkedQueue[Int]
    val server = serve { request =>
      sizes.add(request.rows().size)
      gate.acquire()
      Model.handler()(request)
    }
    val scorer =
      route(Scorer(server.url)).options(Map("maxMemory" -> "2m", "concurrency" -> "64", "batchSize" -> "1000"))
    val wide = table(200, partitions = 1).withColumn("wide", repeat(col("name"), 12000)).withColumn("one", lit(1))
    var sentWhileStalled = 0
    val opener = new Thread(() =>
      try {
        eventually(assert(!sizes.isEmpty))
        Thread.sleep(300)
        sizes.forEach(sentWhileStalled += _)
      } finally gate.release(1000)
    )
    opener.start()
    val rows = wide.score(scorer, vector).collect()
    opener.join()
    // A row takes about 100 kB: twenty fill the bound, and one batch may go beyond it.
    assert(sentWhileStalled > 0 && sentWhileStalled <= 45, sentWhileStalled)
    assert(
      rows.forall(row => row.getString(3) == row.getString(1) * 12000 && row.getDouble(5) == expected(row.getLong(0)))
    )
    assertEquals(rows.length, 200)
  }

  onBothRoutes("a limit over off-heap Parquet leaves nothing behind") { route =>
    val path = newDirectory().resolve("rows").toString
    table(20000).write.parquet(path)
    withConf("spark.sql.columnVector.offheap.enabled" -> "true") {
      val scored = spark.read.parquet(path).score(route(new CountingModel().scorer).option("batchSize", 50L), vector)
      // The filter holds the limit above the node, which is then abandoned with batches in flight.
      val rows = scored.where("score > 100").limit(3).collect().toVector
      assertEquals(rows.map(_.getDouble(3)), rows.map(row => expected(row.getLong(0))))
      assertEquals(rows.map(_.getString(1)), rows.map(row => s"näme-${row.getLong(0)}"))
      assertEquals(rows.size, 3)
    }
  }

  test("the options come from the session that the rows belong to") {
    val other = spark.newSession()
    other.conf.set("spark.sluice.batchSize", "10")
    val model = new CountingModel
    assertScored(withVector(other.range(0, 50, 1, 1).toDF()).score(model.scorer, vector), 0 until 50)
    assertEquals(model.server.requests, 5)
  }

  test("an output column that exists is refused") {
    val scorer = new CountingModel().scorer
    assertRefused("already has a column 'name'")(table(1).score(scorer, vector, "NAME"))
    assertRefused("'p_error'")(
      table(1).withColumn("p_error", lit(1)).score(scorer.option("onError", "keep"), vector, "p")
    )
    assertRefused("needs a name")(table(1).score(scorer, vector, " "))
  }

  test("check describes the model from a few rows") {
    val model = new CountingModel
    val report = Scoring.checkReport(table(1000), model.scorer, java.util.Arrays.asList("vector"))
    assertContains(report, "protocol: raw", "features: vector array<float>", "float32 [4]", "ms a request")
    assert(report.endsWith((0L until 5L).map(expected).mkString("first scores:\n  ", "\n  ", "")), report)
    assertEquals(model.rows, 5L)
  }

  test("check throws the mismatch itself") {
    val server = serve(request => Reply.scores(request.rows().flatMap(_ => Seq(1f, 2f, 3f))))
    val mismatch = intercept[sluice.SluiceException](table(10).check(Scorer(server.url), vector))
    assertContains(mismatch.getMessage, "outputIndex")
    val allNull = table(10).selectExpr("cast(null as array<float>) as vector")
    val keeping = Scorer(server.url).option("onError", "keep")
    assertContains(intercept[sluice.SluiceException](allNull.check(keeping, vector)).getMessage, "'vector' is null")
    assertRefused("no rows")(table(0).check(Scorer(server.url), vector))
  }
}
