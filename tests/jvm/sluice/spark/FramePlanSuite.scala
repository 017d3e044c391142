package sluice.spark

import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.{ExplainMode, FileSourceScanExec, SortExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.functions.{col, input_file_name, rand, spark_partition_id}

import sluice.Scorer
import sluice.internal.host.Metric
import sluice.sql.Scoring
import sluice.sql.syntax._

class FramePlanSuite extends FrameSuite {
  private lazy val parquet = {
    val path = newDirectory().resolve("rows").toString
    table(400, partitions = 4)
      .selectExpr("*", "id % 4 as kind", "named_struct('v', vector, 'n', name) as nested")
      .write
      .parquet(path)
    spark.read.parquet(path)
  }

  private def scanOf(query: DataFrame) = nodes(query).collectFirst { case scan: FileSourceScanExec => scan }.get

  test("unused columns are not read, and unused features do not wait") {
    val query = parquet.score(new CountingModel().scorer, vector).where("score >= 0").select("id", "score")
    assertEquals(scanOf(query).requiredSchema.fieldNames.toSeq, Seq("id", "vector"))
    assertEquals(scoreNodes(query).map(_.kept.map(_.name)), Seq(Seq("id")))
    assertScored(query, 0 until 400)
  }

  test("only the field that is a feature is read from a struct") {
    val query = parquet.score(new CountingModel().scorer, Seq("nested.v")).select("id", "score")
    assertEquals(scanOf(query).requiredSchema.simpleString, "struct<id:bigint,nested:struct<v:array<float>>>")
    assertScored(query, 0 until 400)
  }

  test("a query may keep nothing but the score") {
    val query = table(100).score(new CountingModel().scorer, vector).groupBy().sum("score")
    assertEquals(query.collect().head.getDouble(0), (0L until 100L).map(expected).sum)
    assertEquals(scoreNodes(query).map(_.kept), Seq(Nil))
  }

  test("a query that does not use the score sends nothing") {
    val model = new CountingModel
    val scored = parquet.score(model.scorer, vector)
    assertEquals(scored.where("kind = 1").count(), 100L)
    assertEquals(scanOf(scored.select("id")).requiredSchema.fieldNames.toSeq, Seq("id"))
    assertEquals(model.rows, 0L)
  }

  test("a filter on other columns reaches the scan, and one on the score does not score twice") {
    val model = new CountingModel
    val query = parquet.score(model.scorer, vector).where("kind = 1 and score > 200").select("id", "score")
    assertScored(query, (1 until 400 by 4).filter(id => expected(id.toLong) > 200))
    assertEquals(model.rows, 100L)
    assertContains(scanOf(query).metadata("PushedFilters"), "EqualTo(kind,1)")
    assertEquals(scoreNodes(query).map(_.kept.map(_.name)), Seq(Seq("id")))
  }

  test("a filter passes two scorers and a join") {
    val (first, second) = (new CountingModel, new CountingModel)
    val joined = parquet.join(spark.range(400).selectExpr("id", "id * 2 as twice"), "id")
    val query = joined.score(first.scorer, vector, "first").score(second.scorer, vector).where("kind = 2")
    assertScored(query.where("first = score"), 2 until 400 by 4)
    assertEquals((first.rows, second.rows), (100L, 100L))
    assertContains(scanOf(query).metadata("PushedFilters"), "EqualTo(kind,2)")
  }

  test("a random filter stays where it was put") {
    val model = new CountingModel
    table(100).score(model.scorer, vector).where(rand(1) < 0.5).collect()
    assertEquals(model.rows, 100L)
  }

  test("a limit is applied before scoring") {
    def rowsSent(action: DataFrame => Any): Long = {
      val model = new CountingModel
      action(table(10000, partitions = 4).score(model.scorer, vector))
      model.rows
    }
    assertEquals(rowsSent(scored => assertScored(scored.limit(7), 0 until 7)), 7L)
    assertEquals(rowsSent(_.withColumn("noise", rand()).take(5)), 5L)
    assertEquals(rowsSent(_.limit(7).write.format("noop").mode("append").save()), 7L)
    assertEquals(rowsSent(_.limit(7).groupBy().max("score").collect()), 7L)
    assertEquals(rowsSent(scored => assertScored(scored.offset(3).limit(2), 3 to 4)), 5L)
  }

  test("a limit does not pass a filter on the score, a sort, or a value that depends on the partition") {
    val scored = table(100, partitions = 4).score(new CountingModel().scorer, vector)
    assertScored(scored.where("score > 90").limit(2), (0 until 100).filter(id => expected(id.toLong) > 90).take(2))
    assertEquals(scored.orderBy(col("score").desc).head().getDouble(3), (0L until 100L).map(expected).max)
    val placed = scored.withColumn("partition", spark_partition_id()).limit(99)
    assertEquals(placed.where("score >= 0 and partition != id div 25").count(), 0L)
  }

  onBothRoutes("self-joins and unions work") { route =>
    val scored = table(50).score(route(new CountingModel().scorer), vector)
    val joined =
      scored.as("a").join(scored.as("b"), col("a.id") + 1 === col("b.id")).select("a.id", "a.score", "b.score")
    assertEquals(
      joined.collect().toVector.map(row => (row.getLong(0), row.getDouble(1), row.getDouble(2))).sorted,
      (0L until 49L).toVector.map(id => (id, expected(id), expected(id + 1)))
    )
    assertScored(scored.union(scored.where("id < 5")), (0 until 50) ++ (0 until 5))
    assertScored(
      scored.join(scored.groupBy().max("score").toDF("score"), "score"),
      Seq((0 until 50).maxBy(expected(_)))
    )
  }

  test("a sort-merge join relies on the partitioning and order from below") {
    withConf("spark.sql.autoBroadcastJoinThreshold" -> "-1") {
      val sorted = table(2000).repartition(4, col("id")).sortWithinPartitions("id")
      val other = spark.range(0, 2000, 2).repartition(4, col("id"))
      val query = sorted.score(new CountingModel().scorer.option("batchSize", 30L), vector).join(other, "id")
      assertEquals(nodes(query).count(_.isInstanceOf[ShuffleExchangeExec]), 2)
      assertEquals(nodes(query).count(_.isInstanceOf[SortExec]), 2)
      assertScored(query, 0 until 2000 by 2)
    }
  }

  test("adaptive execution plans the node again above a finished shuffle") {
    val model = new CountingModel
    val query = withVector(table(200).selectExpr("id % 50 as id").distinct()).score(model.scorer, vector)
    assertEquals(query.collect().map(_.getDouble(3)).sum, (0L until 50L).map(expected).sum)
    assertContains(query.queryExecution.executedPlan.toString, "isFinalPlan=true", "AQEShuffleRead")
    assertEquals(model.rows, 50L)
  }

  test("a cached result is scored once, and is not taken for another model's") {
    val (model, other) = (new CountingModel, new CountingModel)
    val input = table(100)
    val scored = input.score(model.scorer, vector).cache()
    try {
      assertScored(scored.orderBy("score"), 0 until 100)
      assertScored(input.score(model.scorer, vector).where("id < 10"), 0 until 10)
      assertScored(input.score(other.scorer, vector), 0 until 100)
      assertEquals((model.rows, other.rows), (100L, 100L))
    } finally { scored.unpersist(); () }
  }

  test("input_file_name and _metadata tell each row's own file") {
    withConf("spark.sql.files.minPartitionNum" -> "1") {
      val scored = parquet.score(new CountingModel().scorer, vector)
      val files =
        scored.where("score >= 0").select(input_file_name(), col("_metadata.file_name"), col("score")).collect()
      assertEquals(files.map(_.getString(1)).distinct.length, 4)
      assertEquals(files.filterNot(row => row.getString(0).endsWith(row.getString(1))).toSeq, Nil)
      assertScored(scored.where(input_file_name().contains("part-00001")), 100 until 200)
    }
  }

  test("install lets another session read a scored view") {
    table(10).score(new CountingModel().scorer, vector).createOrReplaceGlobalTempView("scored")
    val other: SparkSession = spark.newSession()
    Scoring.install(other)
    Scoring.install(other)
    assertScored(other.sql("select * from global_temp.scored"), 0 until 10)
    assertEquals(other.experimental.extraStrategies.size, 1)
  }

  test("plans name the model without its URL's query") {
    val query = table(1).score(Scorer(serve().urlOf("/score?key=hush")).option("batchSize", 5L), vector)
    val execution = query.queryExecution
    val texts = Seq("extended", "formatted", "cost").map(mode => execution.explainString(ExplainMode.fromString(mode)))
    texts.foreach(assertContains(_, "SluiceScore", "/score", "batchSize=5"))
    val all = texts ++ Seq(execution.analyzed.toJSON, execution.executedPlan.toJSON)
    assertEquals(all.filter(_.contains("hush")), Nil)
  }

  test("the node's metrics give each task's batch size and concurrency in force") {
    val scorer = Scorer(serve().url).option("batchSize", 100L).option("concurrency", 3L)
    val query = table(1000).coalesce(1).score(scorer, vector)
    query.collect()
    val metrics = scoreNodes(query).head.metrics
    // Spark keeps an average in tenths, and shows it for each task instead of adding it up.
    assertEquals(
      Seq("avg batch size", "avg concurrency").map(metrics).map(metric => metric.metricType -> metric.value),
      Seq("average" -> 1000L, "average" -> 30L)
    )
  }

  test("the node's metrics count what the server saw") {
    val model = new CountingModel
    val input = table(1000).selectExpr("if(id = 3, null, vector) as vector")
    val query = input.score(model.scorer.option("batchSize", 100L).option("onError", "keep"), vector)
    query.collect()
    val metrics = scoreNodes(query).head.metrics.map { case (name, metric) => name -> metric.value }
    def value(metric: Metric) = metrics(metric.label)
    assertEquals(
      Seq(Metric.Rows, Metric.FailedRows, Metric.Requests, Metric.Retries).map(value),
      Seq(1000L, 1L, model.server.requests.toLong, 0L)
    )
    assert(value(Metric.BytesSent) >= 999 * 16 && value(Metric.BytesReceived) >= 999 * 4, metrics)
    assert(Seq(Metric.RequestTime, Metric.ReadTime, Metric.EncodeTime).forall(value(_) > 0), metrics)
    assert(metrics("avg request latency in ms") > 0, metrics)
  }
}
