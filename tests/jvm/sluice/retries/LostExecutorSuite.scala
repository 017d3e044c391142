package sluice.retries

import java.lang.management.ManagementFactory
import java.util.concurrent.atomic.AtomicInteger

import scala.concurrent.duration._
import scala.sys.process.Process
import scala.util.Random

import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.{Column, DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, lit, udf, when}

import sluice.Scorer
import sluice.spark.FrameSuite
import sluice.sql.syntax._
import sluice.testing.Model

/** Runs under spark-submit with two executor processes. For each seed in `SLUICE_KILL_SEEDS` it draws a query, kills an
  * executor after a random one of its tasks, and compares the result with a UDF's.
  */
class LostExecutorSuite extends FrameSuite {
  import LostExecutorSuite._

  override protected lazy val spark: SparkSession = SparkSession.builder().getOrCreate()

  override def munitTimeout: Duration = 5.minutes

  // The engines are in the executors.
  override protected def assertEngineIdle()(implicit at: munit.Location): Unit = ()

  private val Partitions = 8

  /** Counts down the tasks that end, and kills an executor at zero. */
  private final class Killer(tasks: Int, victim: String) extends SparkListener {
    val left = new AtomicInteger(tasks)

    override def onTaskEnd(event: SparkListenerTaskEnd): Unit =
      if (left.decrementAndGet() == 0) assertEquals(Process(Seq("kill", "-KILL", victim)).!, 0)
  }

  /** The ids of this application's executor processes, once both are at work. */
  private def executors(): Vector[String] = {
    var found = Vector.empty[String]
    val deadline = 2.minutes.fromNow
    while (found.size < 2 && deadline.hasTimeLeft())
      found = spark.sparkContext.parallelize(1 to 2, 2).map(processId).collect().toVector.distinct.sorted
    assertEquals(found.size, 2)
    found
  }

  for (seed <- sys.env("SLUICE_KILL_SEEDS").split(' ')) test(s"seed $seed") {
    // The first numbers of neighbouring seeds are alike.
    val random = new Random(new java.util.SplittableRandom(seed.toLong).nextLong())
    def oneOf[A](choices: A*) = choices(random.nextInt(choices.size))

    val (rows, distinct) = (1600L + random.nextInt(1600), oneOf(300, 5000))
    val (nullsIn, unmetIn) = (oneOf(2, 3, 10), oneOf(2, 5, 10000))
    val keying = oneOf("cache", "dedupe", "cache", "dedupe", "neither")
    val isSorted = keying == "neither" || random.nextBoolean()
    val isAdaptive = random.nextBoolean()
    // The stages are the input's shuffle, two for a key, up to three for a sort, and the result.
    val stages = 2 + (if (keying == "neither") 0 else 2) + (if (!isSorted) 0 else if (keying == "cache") 2 else 3)
    val killAfter = Partitions + 1 + random.nextInt((stages - 1) * Partitions - 2)
    val described = s"$rows rows, $keying, sorted $isSorted, adaptive $isAdaptive, killed after task $killAfter"
    println(s"seed $seed: $described")

    def query(model: Column => Column): DataFrame = {
      val ids =
        spark.range(0, rows, 1, Partitions).repartition(Partitions, col("id")).selectExpr("id", s"id % $distinct AS n")
      val input = ids.selectExpr("id", s"IF(id % $nullsIn = 1, NULL, array(float(n), 1F, 2F, 3F)) AS vector")
      input.select(col("id"), when(col("id") / 7 % unmetIn >= lit(1), model(col("vector"))).as("score"))
    }
    def resultOf(query: DataFrame) =
      query.collect().toVector.map(row => row.getLong(0) -> Option(row.get(1)).map(_.asInstanceOf[Double]))

    val plain = Scorer(serve().url).option("onNull", "skip")
    val scorer = keying match {
      case "cache" => plain.option("cache", newDirectory().toString)
      case "dedupe" => plain.option("dedupe", true)
      case _ => plain
    }
    val wanted = resultOf(query(reference(_))).sorted
    val killer = new Killer(killAfter, oneOf(executors(): _*))
    val found = withConf("spark.sql.adaptive.enabled" -> isAdaptive.toString) {
      spark.sparkContext.addSparkListener(killer)
      try resultOf(if (isSorted) query(scorer(_)).orderBy("score") else query(scorer(_)))
      finally spark.sparkContext.removeSparkListener(killer)
    }
    assert(killer.left.get <= 0, s"No executor was killed: $described")
    val (missing, extra) = (wanted.diff(found).size, found.diff(wanted).size)
    assertEquals((missing, extra), (0, 0), s"Rows that are missing, and rows too many: $described")
    if (isSorted) assertEquals(found.map(_._2), wanted.map(_._2).sorted)
  }
}

object LostExecutorSuite {
  private val reference =
    udf((vector: Seq[Float]) => Option(vector).map(values => Model.score(values.toArray).toDouble))

  private val processId = (_: Int) => {
    Thread.sleep(200)
    ManagementFactory.getRuntimeMXBean.getName.takeWhile(_ != '@')
  }
}
