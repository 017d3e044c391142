package sluice.spark

import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.{ColumnarToRowExec, FileSourceScanExec}
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.storage.StorageLevel

import sluice.Scorer
import sluice.internal.plan.SluiceScoreExec
import sluice.sql.syntax._
import sluice.testing.Reply

/** Columns are taken from a scan's batches, whose sizes have nothing to do with ours. */
class FrameColumnarSuite extends FrameSuite {
  private val columns = Seq("d", "a", "c", "b")
  private val smallBatches = Seq("parquet", "orc").map(format => s"spark.sql.$format.columnarReaderBatchSize" -> "700")

  private def stored(format: String, valueType: String): DataFrame = {
    val path = newDirectory().resolve("table").toString
    val values = Seq("id as a", "nullif(id % 7, 3) as b", "id % 5 as c", "int(id / 3000) as d")
    spark
      .range(0, 5000, 1, 2)
      .selectExpr("id" +: "array(concat('näme-', id), null) as names" +: values: _*)
      .selectExpr("id" +: "names" +: columns.sorted.map(name => s"cast($name as $valueType) as $name"): _*)
      .write
      .partitionBy("d")
      .format(format)
      .save(path)
    spark.read
      .format(format)
      .schema(s"id long, names array<string>, ${columns.map(_ + s" $valueType").mkString(",")}")
      .load(path)
  }

  private def rowsConverted(query: DataFrame): Long =
    nodes(query).collect { case node: ColumnarToRowExec => node.metrics("numOutputRows").value }.head

  private def scanOf(query: DataFrame) = nodes(query).collect { case scan: FileSourceScanExec => scan }.head

  for (
    (format, valueType, offHeap) <- Seq(
      ("parquet", "float", true),
      ("parquet", "double", false),
      ("orc", "float", false)
    )
  )
    test(s"$valueType columns of $format score as their rows do") {
      val scorer = new CountingModel().scorer.option("batchSize", 333)
      withConf(smallBatches :+ ("spark.sql.columnVector.offheap.enabled" -> offHeap.toString): _*) {
        val table = stored(format, valueType)
        for (kept <- Seq(Seq("*"), Seq("id", "score"), Seq("score"))) {
          def scored(route: String) = table.score(scorer.option("route", route), columns).selectExpr(kept: _*)
          def texts(query: DataFrame) = query.collect().map(_.toString).toVector
          val direct = scored("auto")
          assertEquals(texts(direct), texts(scored("mapPartitions")))
          assertEquals(rowsConverted(direct), 0L)
          withConf("spark.sql.codegen.maxFields" -> "3") {
            val wide = scored("auto")
            assertEquals(texts(wide), texts(direct))
            assertEquals(scanOf(wide).supportsColumnar, false)
            assertContains(wide.queryExecution.toRdd.toDebugString, "ColumnarSource.scala")
            assertEquals(Seq("numOutputRows", "numFiles").map(scanOf(wide).metrics(_).value), Seq(5000L, 3L))
          }
        }
      }
    }

  private val everyType = Seq(
    "boolean(id % 2)",
    "tinyint(id % 100)",
    "smallint(-id)",
    "int(id % 9)",
    "id * 1000003",
    "float(id / 7)",
    "double(id % 50 / 100)",
    "cast(id / 8 as decimal(9, 3))",
    "cast(id / 8 as decimal(30, 3))",
    "date_add(date'2026-01-01', int(id))",
    "timestamp_seconds(id)",
    "concat('pl\"än-', int(id / 500), repeat('x', int(id % 3) * 20))",
    "repeat(string(id), int(id % 11))",
    "array_repeat(float(id % 4), int(id % 3))",
    "array(double(id), null)",
    "array(string(id % 2), null, '')",
    "array(id > 9, null)"
  )

  /** Each feature with and without nulls. */
  private def tableOf(values: Seq[String]): DataFrame = {
    val all = values ++ values.zipWithIndex.map { case (value, i) => s"if(id % 23 = $i, null, $value)" }
    spark.range(0, 3000, 1, 1).selectExpr(all.zipWithIndex.map { case (value, i) => s"$value as c$i" }: _*)
  }

  /** Each row's text as the server saw it. */
  private def echoed(table: DataFrame, route: String, options: (String, String)*): DataFrame = {
    val server = serve { request =>
      val rows = request.text.stripPrefix("[{").stripSuffix("}]").split("""\},\{""")
      Reply.json(rows.map(row => "\"" + row.replaceAll("""["\\]""", "'") + "\"").mkString("[", ",", "]"))
    }
    val fixed = Map("protocol" -> "json", "rowFormat" -> "record", "outputType" -> "string", "route" -> route)
    table.score(Scorer(server.url).options(fixed ++ options), table.columns.toSeq).select("score")
  }

  private def assertSentAsRows(table: DataFrame, options: (String, String)*): DataFrame = {
    val direct = echoed(table, "auto", options: _*)
    assertEquals(direct.collect().toSeq, echoed(table, "mapPartitions").collect().toSeq)
    direct
  }

  for ((format, offHeap) <- Seq("parquet" -> true, "parquet" -> false, "orc" -> false))
    test(s"every type of $format is sent as its rows are, off the heap: $offHeap") {
      val path = newDirectory().resolve("table").toString
      // Small row groups, each with dictionaries of its own.
      tableOf(everyType).write.option("parquet.block.size", 50000L).format(format).save(path)
      withConf(smallBatches :+ ("spark.sql.columnVector.offheap.enabled" -> offHeap.toString): _*) {
        for (bytes <- Seq("1m", "20k")) {
          val query =
            assertSentAsRows(spark.read.format(format).load(path), "batchSize" -> "1100", "maxBatchBytes" -> bytes)
          assertEquals(rowsConverted(query), 0L)
        }
      }
    }

  test("partition columns, and a column that older files lack, are sent as their rows are") {
    val path = newDirectory().resolve("table").toString
    val values =
      Seq("id", "nullif(concat('p', id % 3), 'p1') as text", "date_add(date'2026-01-01', int(id % 2)) as day")
    spark.range(0, 100, 1, 1).selectExpr(values: _*).write.partitionBy("text", "day").parquet(path)
    val table = spark.read.schema("id long, later double, note string, text string, day date").parquet(path)
    assertEquals(rowsConverted(assertSentAsRows(table)), 0L)
  }

  /** What the scoring node's tasks are handed. */
  private def readsBlocks(query: DataFrame): Boolean = {
    val node = nodes(query).collect { case node: SluiceScoreExec => node }.head
    node.execute().dependencies.head.rdd.asInstanceOf[RDD[Any]].map(_.isInstanceOf[CachedBatch]).first()
  }

  private def whileCached(table: DataFrame, level: StorageLevel = StorageLevel.MEMORY_ONLY)(use: DataFrame => Unit) =
    try use(table.persist(level))
    finally { table.unpersist(); () }

  // Spark chooses an encoding for each block: runs, a dictionary, differences or none.
  private val everyEncoding = Seq(
    "string(int(id / 400))",
    "if(id < 1400, string(id % 3), string(id * id))",
    "if(id < 1400, id % 3 * 100000007, id * id * 1009)",
    "if(id % 1400 < 700, null, '')",
    "string(null)",
    "to_timestamp_ntz('2026-01-01') + make_interval(0, 0, 0, int(id % 2))"
  )

  for ((isCompressed, level) <- Seq(true -> StorageLevel.MEMORY_ONLY, false -> StorageLevel.DISK_ONLY))
    test(s"a cached table is read where it lies and sent as its rows are, compressed: $isCompressed") {
      val storage = "spark.sql.inMemoryColumnarStorage"
      withConf(s"$storage.batchSize" -> "700", s"$storage.compressed" -> isCompressed.toString) {
        for (values <- Seq(everyType.filterNot(_.contains("decimal")), everyEncoding, Seq("float(id / 7)")))
          whileCached(tableOf(values), level) { table =>
            for (bytes <- Seq("1m", "20k"))
              assert(readsBlocks(assertSentAsRows(table, "batchSize" -> "1100", "maxBatchBytes" -> bytes)))
          }
      }
    }

  test("a cached table keeps columns of any type beside its scores, and counts its rows") {
    val point = udf((id: Long) => Vectors.dense(id.toDouble, 1))
    val values = Seq("*", "struct(id, map('k', id)) as nested", "cast(id / 8 as decimal(30, 3)) as price")
    val features = Seq("float(id) as a", "float(nullif(id % 7, 3)) as b")
    val scorer = new CountingModel(features.size).scorer
    whileCached(spark.range(0, 3000, 1, 2).selectExpr(values ++ features: _*).withColumn("point", point(col("id")))) {
      table =>
        for (kept <- Seq(Seq("*"), Seq("point", "b", "score", "id"), Seq("score"))) {
          def scored(route: String) = table.score(scorer.option("route", route), Seq("b", "a")).selectExpr(kept: _*)
          val direct = scored("auto")
          assertEquals(direct.collect().map(_.toString).toSeq, scored("mapPartitions").collect().map(_.toString).toSeq)
          val scans = nodes(direct).collect { case scan: InMemoryTableScanExec => scan }
          assertEquals(scans.map(_.metrics("numOutputRows").value), Seq(3000L))
          assert(readsBlocks(direct))
        }
    }
  }

  test("Spark reads a cached table that has a filter or a decimal feature, or if it is told to") {
    whileCached(tableOf(everyType)) { table =>
      assert(!readsBlocks(assertSentAsRows(table)))
      assert(!readsBlocks(assertSentAsRows(table.where("c3 > 4").select("c11"))))
      withConf("spark.sql.inMemoryColumnarStorage.enableVectorizedReader" -> "false") {
        assert(!readsBlocks(assertSentAsRows(table.select("c11"))))
      }
    }
  }
}
