package sluice.programs

import java.nio.file.{Files, Paths}
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger}

import scala.concurrent.Await
import scala.concurrent.duration._
import scala.sys.process.Process
import scala.util.Try

import org.apache.spark.{BarrierTaskContext, SparkContext, TaskContext}

import sluice.{Features, Scorer}
import sluice.testing._

/** Three tasks under a job's limits, with the server in the driver. Prints what the server saw as `name=value`.
  *
  * The argument is the number of executor processes. Where there are several, one is killed in mid-job.
  */
object LimitedJob {
  private val Limit = 6
  private val Rows = 3000

  def main(args: Array[String]): Unit = {
    val spark = SparkContext.getOrCreate()
    holdConcurrency(spark, args(0).toInt)
    holdRate(spark)
    holdBudget(spark)
    if (args(0).toInt > 1) waitForRoom(spark)
    if (args(0).toInt > 1) shareBatchSize(spark)
    spark.stop()
  }

  private def ownPid = Files.readSymbolicLink(Paths.get("/proc/self")).toString.toInt

  private def holdConcurrency(spark: SparkContext, executors: Int): Unit = {
    val senders = ConcurrentHashMap.newKeySet[Int]()
    @volatile var isSlow = true
    // The model looks at the first value alone. The second is the sender's process id.
    val server = new ScriptedServer({ request =>
      senders.add(request.rows(2).head(1).toInt)
      if (isSlow) Thread.sleep(200)
      Reply.scores(request.rows(2).map(_.head))
    })
    val scorer = Scorer(server.url).option("jobConcurrency", Limit).option("concurrency", 16).option("batchSize", 1)
    val rows = spark.parallelize(0 until Rows, 3).map(n => Features(n.toString, Array(n.toFloat, ownPid.toFloat)))
    val scores = rows.mapPartitions(scorer.option("requestTimeout", "10m").score).collectAsync()

    await("every executor sends")(senders.size == executors && server.inFlight == Limit)
    if (executors > 1) {
      Process(Seq("sh", "-c", s"kill -9 ${senders.iterator.next()}")).!!
      await("the killed executor's requests end")(server.inFlight < Limit)
      Thread.sleep(500)
      await("the others take its share")(server.inFlight == Limit)
    }
    isSlow = false
    val right = Await.result(scores, 2.minutes).zipWithIndex.count { case (s, n) => s.id == n.toString && s.score == n }
    println(s"rightScores=$right\npeakInFlight=${server.peakInFlight}")
    server.close()
  }

  private def holdRate(spark: SparkContext): Unit = {
    val server = new ScriptedServer
    val score = Scorer(server.url).option("jobRequestsPerSecond", 60).option("batchSize", 1).score
    val start = Deadline.now
    spark.parallelize(0 until 90, 3).map(n => Model.row(n.toLong)).mapPartitions(score).count()
    // The driver is held to the same limit.
    score(Model.rows(10)).foreach(identity)
    println(s"requests=${server.requests}\nmillis=${(Deadline.now - start).toMillis}")
    server.close()
  }

  private def holdBudget(spark: SparkContext): Unit = {
    val server = new ScriptedServer
    val score = Scorer(server.url).option("budgetRequests", 50).option("batchSize", 1).score
    val outcome = Try(spark.parallelize(0 until 90, 3).map(n => Model.row(n.toLong)).mapPartitions(score).count())
    val failures = outcome.failed.toOption.count(_.getMessage.contains("budgetRequests (50)"))
    println(s"spentOfBudget=${server.requests}\nbudgetFailures=$failures")
    server.close()
  }

  /** Without any limit, the server has room for only one task, which takes longer than the other's `retryDeadline`. */
  private def waitForRoom(spark: SparkContext): Unit = {
    val (each, served) = (120, new AtomicInteger)
    val server = new ScriptedServer({ request =>
      val row = request.rows(1).head.head
      if (row < each) Thread.sleep(100)
      if (row < each) served.incrementAndGet()
      if (row >= each && served.get < each) Reply.text(429, "") else Reply.scores(Seq(row))
    })
    val score = Scorer(server.url).options(Map("retryDeadline" -> "9s", "concurrency" -> "1", "batchSize" -> "1")).score
    val rows = spark.parallelize(0 until 2 * each, 2).map(n => Features(n.toString, Array(n.toFloat)))
    // Both tasks start together.
    val scored = rows.barrier().mapPartitions { own =>
      BarrierTaskContext.get().barrier()
      score(own).map(_ => TaskContext.get().stageAttemptNumber())
    }
    println(s"rowsOfFirstAttempts=${scored.collect().count(_ == 0)}")
    server.close()
  }

  /** The second task is refused until it sends a batch, whose size only the first task's executor can have found. */
  private def shareBatchSize(spark: SparkContext): Unit = {
    val (each, hasBatched) = (6000, new AtomicBoolean)
    val server = new ScriptedServer({ request =>
      val rows = request.rows(1).map(_.head)
      if (rows.head < each) Thread.sleep(rows.size.toLong) else if (rows.size > 1) hasBatched.set(true)
      if (rows.head < each || hasBatched.get) Reply.scores(rows) else Reply.text(429, "")
    })
    val score = Scorer(server.url).options(Map("retryDeadline" -> "30s", "concurrency" -> "1")).score
    val rows = spark.parallelize(0 until 2 * each, 2).map(n => Features(n.toString, Array(n.toFloat)))
    val scored = rows.barrier().mapPartitions(score(_).map(_ => TaskContext.get().stageAttemptNumber()))
    println(s"rowsAtASharedSize=${scored.filter(_ == 0).count()}")
    server.close()
  }

  private def await(event: String)(condition: => Boolean): Unit = {
    val deadline = 5.minutes.fromNow
    while (!condition) {
      require(deadline.hasTimeLeft(), s"Still waiting until $event")
      Thread.sleep(2)
    }
  }
}
