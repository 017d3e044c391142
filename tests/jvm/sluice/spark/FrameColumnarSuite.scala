package sluice.spark

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.{ColumnarToRowExec, FileSourceScanExec}

import sluice.sql.syntax._

/** Float and double columns are taken from a scan's batches, whose sizes have nothing to do with ours. */
class FrameColumnarSuite extends FrameSuite {
  private val columns = Seq("d", "a", "c", "b")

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
      val settings =
        Seq("parquet.columnarReaderBatchSize", "orc.columnarReaderBatchSize").map("spark.sql." + _ -> "700")
      withConf(settings :+ ("spark.sql.columnVector.offheap.enabled" -> offHeap.toString): _*) {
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
}
