package sluice.spark

import java.nio.file.{Files, Path}
import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.streaming.{DataStreamWriter, Trigger}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

class FrameStreamingSuite extends FrameSuite {

  /** A directory whose every file is a micro-batch. */
  private final class Source {
    private val directory = newDirectory()
    private val checkpoint = newDirectory()

    def add(ids: Range): Path = {
      val file = Files.write(directory.resolve(s"${ids.head}.csv"), ids.mkString("\n").getBytes)
      Files.setLastModifiedTime(file, java.nio.file.attribute.FileTime.fromMillis(1000L * ids.head))
    }

    def rows: DataFrame =
      withVector(spark.readStream.schema("id bigint").option("maxFilesPerTrigger", 1L).csv(directory.toString))

    def drain(writer: DataStreamWriter[Row]): Unit =
      writer
        .option("checkpointLocation", checkpoint.toString)
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination()
  }

  onBothRoutes("a query that failed goes on from its checkpoint, over one connection, and loses no row") { route =>
    val server = serve { request =>
      if (request.rows().head.head == 10) Reply.text(401, "expired") else Model.handler()(request)
    }
    val source = new Source
    val output = newDirectory().toString
    val scorer = route(Scorer(server.url)).option("concurrency", 1L).option("retryDeadline", "200ms")
    def run() = source.drain(source.rows.score(scorer, vector).writeStream.format("parquet").option("path", output))
    Seq(0 until 10, 10 until 20, 20 until 30).foreach(source.add)
    assertEquals(taskFailure(run()).status, Some(401))
    server.handler = Model.handler()
    run()
    assertScored(spark.read.parquet(output), 0 until 30)
    assertEquals(server.connections, 1)
  }

  test("a stream's filter is applied before scoring, and its watermark passes through") {
    val model = new CountingModel
    val source = new Source
    source.add(0 until 10)
    val timed = source.rows.selectExpr("*", "timestamp_seconds(id + 100) as time").withWatermark("time", "1 second")
    val query = timed.score(model.scorer, vector).where("id < 4").dropDuplicatesWithinWatermark("score")
    withConf("spark.sql.shuffle.partitions" -> "1")(source.drain(query.writeStream.format("memory").queryName("early")))
    assertScored(spark.table("early"), 0 until 4)
    assertEquals(model.rows, 4L)
    assertRefused("stream", "spark.read")(timed.check(model.scorer, vector))
  }

  test("a stream's limit lets a stateful operator before the scoring commit") {
    val source = new Source
    Seq(0 until 10, 10 until 20).foreach(source.add)
    val query = source.rows.dropDuplicates("id").score(new CountingModel().scorer, vector).limit(5)
    withConf("spark.sql.shuffle.partitions" -> "1")(source.drain(query.writeStream.format("memory").queryName("few")))
    assertEquals(spark.table("few").count(), 5L)
  }

  test("foreachBatch joins a scored batch to a table of the outer session") {
    val scorer = new CountingModel().scorer
    spark.experimental.extraStrategies = Nil
    val source = new Source
    source.add(0 until 10)
    val even = spark.range(0, 10, 2)
    val scores = new ConcurrentLinkedQueue[Double]
    val join: (DataFrame, Long) => Unit =
      (batch, _) => even.join(batch.score(scorer, vector), "id").collect().foreach(row => scores.add(row.getDouble(3)))
    source.drain(source.rows.writeStream.foreachBatch(join))
    assertEquals(scores.toArray.toSet[Any], (0L until 10L by 2).map(expected).toSet[Any])
  }
}
