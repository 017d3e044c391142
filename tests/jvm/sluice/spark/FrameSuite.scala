package sluice.spark

import java.io.File
import java.nio.file.{Files, Path}
import java.util.concurrent.atomic.AtomicLong

import org.apache.hadoop.fs.FileUtil
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.types.StructType

import sluice.{Scorer, SluiceException}
import sluice.internal.plan.SluiceScoreExec
import sluice.testing.{EngineSuite, Model, Reply, ScriptedServer, SharedSpark}

/** A suite that scores DataFrames. */
abstract class FrameSuite extends EngineSuite {
  protected def spark: SparkSession = SharedSpark.session
  protected val vector: Seq[String] = Seq("vector")

  private lazy val scratch = Files.createTempDirectory("sluice-frames")
  protected def newDirectory(): Path = Files.createTempDirectory(scratch, "case")
  override def afterAll(): Unit = assert(FileUtil.fullyDelete(new File(scratch.toString)))

  /** [[Model]] behind a server that counts the rows that it gets. */
  protected final class CountingModel(width: Int = Model.Width) {
    private val count, largest = new AtomicLong
    val server: ScriptedServer = serve { request =>
      val size = request.rows(width).size.toLong
      count.addAndGet(size)
      largest.accumulateAndGet(size, math.max(_, _))
      Reply.scores(Model.scores(request, width))
    }
    val scorer: Scorer = Scorer(server.url)
    def rows: Long = count.get
    def largestBatch: Long = largest.get
  }

  /** Runs `body` on each route. Its argument puts a scorer on that route. */
  protected def onBothRoutes(name: String)(body: (Scorer => Scorer) => Any)(implicit at: munit.Location): Unit =
    for (route <- Seq("auto", "mapPartitions")) test(s"$name, route $route")(body(_.option("route", route)))

  /** Columns `id`, `name` and `vector`, which is that of `Model.row(id)`. */
  protected def table(rows: Long, partitions: Int = 2): DataFrame = withVector(
    spark.range(0, rows, 1, partitions).toDF()
  )

  protected def withVector(ids: DataFrame): DataFrame = ids.selectExpr(
    "id",
    "concat('näme-', id) as name",
    "cast(array(id, (id + 1) % 7, (id + 2) % 7, (id + 3) % 7) as array<float>) as vector"
  )

  protected def frame(ddl: String, rows: Row*): DataFrame = frame(StructType.fromDDL(ddl), rows: _*)

  protected def frame(schema: StructType, rows: Row*): DataFrame =
    spark.createDataFrame(java.util.Arrays.asList(rows: _*), schema).coalesce(1)

  protected def expected(id: Long): Double = Model.score(Model.row(id).vector).toDouble

  protected def assertScored(scored: DataFrame, ids: Seq[Int])(implicit at: munit.Location): Unit = assertEquals(
    scored.select("id", "score").collect().toVector.map(row => row.getLong(0) -> row.getDouble(1)).sorted,
    ids.toVector.sorted.map(id => id.toLong -> expected(id.toLong))
  )

  protected def nodes(query: DataFrame): Seq[SparkPlan] =
    new AdaptiveSparkPlanHelper {}.collect(query.queryExecution.executedPlan) { case node => node }

  protected def scoreNodes(query: DataFrame): Seq[SluiceScoreExec] =
    nodes(query).collect { case node: SluiceScoreExec => node }

  protected def withConf[T](settings: (String, String)*)(body: => T): T = {
    val before = spark.conf.getAll
    settings.foreach { case (key, value) => spark.conf.set(key, value) }
    try body
    finally settings.foreach { case (key, _) => before.get(key).fold(spark.conf.unset(key))(spark.conf.set(key, _)) }
  }

  protected def assertRefused(parts: String*)(call: => Any)(implicit at: munit.Location): Unit =
    assertContains(intercept[IllegalArgumentException](call).getMessage, parts: _*)

  protected def taskFailure(action: => Any)(implicit at: munit.Location): SluiceException = {
    val thrown: Throwable = intercept[Exception](action)
    val causes = Iterator.iterate(thrown)(_.getCause).takeWhile(_ != null)
    causes.collectFirst { case ours: SluiceException => ours }.getOrElse(fail("not a SluiceException", thrown))
  }
}
