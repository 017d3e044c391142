package sluice.retries

import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger}

import scala.util.Try

import org.apache.spark.TaskContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.SparkSession

import sluice.{Features, Score, Scorer}
import sluice.spark.FrameSuite
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

/** Runs under spark-submit with two executor processes, where Spark runs a task up to four times. */
class TaskRetrySuite extends FrameSuite {
  import TaskRetrySuite._

  override protected lazy val spark: SparkSession = SparkSession.builder().getOrCreate()

  private val Rows = 1500
  private val received = new AtomicInteger
  private val failedOn = new ConcurrentLinkedQueue[String]

  override def beforeAll(): Unit = {
    spark.sparkContext.addSparkListener(new SparkListener {
      override def onTaskEnd(event: SparkListenerTaskEnd): Unit =
        if (event.taskInfo.failed) { failedOn.add(event.taskInfo.executorId); () }
    })
    eventually(assertEquals(spark.sparkContext.defaultParallelism, 2))
  }

  // The engines are in the executors.
  override protected def assertEngineIdle()(implicit at: munit.Location): Unit = ()

  /** It answers each row, and a bad one with a text in place of a number. So no row has a reason to come twice. */
  private def model(isBad: Long => Boolean): Scorer = Scorer(serve { request =>
    val ids = """\[\[?(\d+)""".r.findAllMatchIn(request.text).map(_.group(1).toLong).toVector
    received.addAndGet(ids.size)
    Reply.json(ids.map(id => if (isBad(id)) "\"cut off\"" else id.toString).mkString("[", ",", "]"))
  }.url).options(Map("protocol" -> "json", "rowFormat" -> "array"))

  private def features = spark.sparkContext.parallelize(0 until Rows, 1).map(row)

  private val routes = Map[String, Scorer => () => Any](
    "the plan node" -> { scorer =>
      val scored = table(Rows.toLong, 1).score(scorer.option("onError", "keep"), vector)
      () => scored.collect()
    },
    "mapPartitions and a write" -> { scorer =>
      val scored =
        table(Rows.toLong, 1).score(scorer.option("onError", "keep").option("route", "mapPartitions"), vector)
      () => scored.write.mode("overwrite").parquet(newDirectory().toString)
    },
    "dedupe" -> { scorer =>
      val scored = table(Rows.toLong, 1).score(scorer.option("onError", "keep").option("dedupe", true), vector)
      () => scored.repartition(2).collect()
    },
    "tryScore" -> { scorer =>
      val scored = features.mapPartitions(scorer.tryScore)
      () => scored.count()
    }
  )

  for ((name, route) <- routes) test(s"too many bad rows are paid for once, and a new action tries anew: $name") {
    val isBroken = new AtomicBoolean(true)
    val action = route(model(id => isBroken.get && id % 7 == 6))
    def failsOnBothExecutors(): Boolean = {
      received.set(0)
      failedOn.clear()
      val failure = taskFailure(action())
      assertEquals(failure.kind, "error-ratio")
      assertContains(failure.getMessage, "more than maxErrorRatio", "cut off")
      println(s"$name: ${received.get} rows were sent")
      assert(received.get >= 700 && received.get <= Rows, received)
      eventually(assertEquals(failedOn.size, 4))
      failedOn.toArray.distinct.length == 2
    }
    // Spark picks an attempt's executor at random.
    assert((1 to 20).exists(_ => failsOnBothExecutors()))
    isBroken.set(false)
    action()
  }

  test("a bad row fails every attempt with its kind and status, though score is called within the task") {
    val server = serve { request =>
      val ids = request.rows().map(_(0))
      if (ids.contains(300f)) received.incrementAndGet()
      if (ids.contains(700f)) Reply.text(422, "no") else Model.handler()(request)
    }
    received.set(0)
    val failure = taskFailure(features.mapPartitions(withinTask(Scorer(server.url).option("batchSize", 10))).count())
    assertEquals((failure.kind, failure.status, received.get), ("rejected", Some(422), 1))
    assertContains(failure.getMessage, "row-700")
  }

  test("an outage that outlasts retryDeadline fails one attempt, and a later one goes on") {
    failedOn.clear()
    val server = serve(request => if (failedOn.isEmpty) Reply.text(503, "later") else Model.handler()(request))
    val scorer = Scorer(server.url).option("retryDeadline", "1s")
    assertEquals(features.mapPartitions(scorer.score).collect().toVector, Model.expected(Rows))
    assert(!failedOn.isEmpty)
  }

  test("so does an outage that uses up a row's maxAttempts") {
    val server = serve(request => if (request.number == 2) Reply.text(503, "later") else Model.handler()(request))
    val scorer = Scorer(server.url).options(Map("maxAttempts" -> "1", "concurrency" -> "1", "batchSize" -> "500"))
    failedOn.clear()
    assertEquals(features.mapPartitions(scorer.score).collect().toVector, Model.expected(Rows))
    eventually(assertEquals(failedOn.size, 1))
  }

  test("a task that is run again sends nothing that is not repeatable, whatever ended its first attempt") {
    val server = serve()
    val once = Scorer(server.url).options(Map("repeatable" -> "false", "batchSize" -> "500"))
    val failure = taskFailure(features.mapPartitions(once.score).map(_ => sys.error("The sink is full."): Int).count())
    assertEquals(failure.kind, "unknown")
    assertContains(failure.getMessage, "started this task again")
    assert(server.requests >= 1 && server.requests <= 3, server.requests)

    val broken = serve(_ => Reply.hangUp)
    val lost = Scorer(broken.url).options(Map("repeatable" -> "false", "batchSize" -> s"$Rows"))
    assertContains(taskFailure(features.mapPartitions(lost.score).count()).getMessage, "may have acted on the request")
    assertEquals(broken.requests, 1)
  }

  test("a failure that the task has caught does not stop its next attempt") {
    val scorer = Scorer(serve().url)
    assertEquals(features.mapPartitions(afterCaughtFailure(scorer)).collect().toVector, Model.expected(Rows))
  }
}

object TaskRetrySuite {
  private val row = (n: Int) => Model.row(n.toLong)

  private def withinTask(scorer: Scorer) = (rows: Iterator[Features]) => scorer.score(rows)

  private def afterCaughtFailure(scorer: Scorer): Iterator[Features] => Iterator[Score] = { rows =>
    require(Try(scorer.score(Iterator(Features("empty", Array.empty))).size).isFailure)
    require(TaskContext.get().attemptNumber() > 0, "The first attempt fails for a reason of its own.")
    scorer.score(rows)
  }
}
