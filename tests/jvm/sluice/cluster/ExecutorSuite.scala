package sluice.cluster

import java.nio.file.{Files, Paths}

import scala.concurrent.duration._

import org.apache.spark.sql.SparkSession

import sluice.Scorer
import sluice.internal.engine.Engine
import sluice.testing._

/** Runs under spark-submit, with one executor process of eight slots. The servers are in the driver. */
class ExecutorSuite extends EngineSuite {
  private lazy val spark = SparkSession.builder().getOrCreate()
  import spark.implicits._

  private def features(rows: Int, partitions: Int) = spark.range(0, rows.toLong, 1, partitions).map(n => Model.row(n))

  override protected def gauges() = spark.sparkContext.parallelize(Seq(0), 1).map(_ => Engine.gauges()).first()

  test("eight tasks share one limit and one pool, and the driver loads no native code") {
    val server = serve { request =>
      // No reply goes out before all eight tasks are scoring.
      if (request.number <= 3) eventually(assertEquals(runningTasks, 8))
      Thread.sleep(2)
      Model.handler()(request)
    }
    val scorer = Scorer(server.url).option("batchSize", 20).option("concurrency", 3)
    assertEquals(features(16000, 8).mapPartitions(scorer.score).collect().toVector, Model.expected(16000))
    assertEquals((server.peakInFlight, server.connections), (3, 3))
    assert(!new String(Files.readAllBytes(Paths.get("/proc/self/maps"))).contains("libsluice"))
  }

  test("limit(1) leaves nothing behind, though other requests never end") {
    val server = serve(request => if (request.rows().head(0) == 0) Model.handler()(request) else Reply.stall)
    val scorer = Scorer(server.url).option("batchSize", 10).option("concurrency", 4)
    assertEquals(features(10000000, 1).mapPartitions(scorer.score).limit(1).collect().toVector, Model.expected(1))
    eventually(assertEquals(server.inFlight, 0))
  }

  test("killed tasks leave a stalled server within a second") {
    // The best of a few, since a busy machine can hold up any one of them.
    val times = Iterator.fill(3) {
      val server = serve(_ => Reply.stall)
      val scorer = Scorer(server.url).option("batchSize", 10).option("concurrency", 4).option("startupTimeout", "1h")
      val job = features(100000, 2).rdd.mapPartitions(scorer.score).countAsync()
      eventually(assert(server.inFlight > 0 && gauges().streams == 2))
      val start = Deadline.now
      job.cancel()
      eventually(assertEquals((runningTasks, server.openConnections), (0, 0)))
      Deadline.now - start
    }
    assert(times.exists(_ < 1.second))
  }

  private def runningTasks = spark.sparkContext.statusTracker.getExecutorInfos.map(_.numRunningTasks).sum
}
