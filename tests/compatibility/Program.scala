package compatibility

import java.io.ByteArrayOutputStream
import java.net.URI
import java.nio.file.{Files, Paths}
import java.util.Arrays.asList

import org.apache.spark.api.plugin.SparkPlugin
import org.apache.spark.ml.{Pipeline, PipelineModel}
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.col

import sluice.{Features, Main, Score, ScoreError, ScoreResult, Scorer, SluiceException}
import sluice.{SluiceExtensions, SluicePlugin, Stats}
import sluice.ml.ScoreTransformer
import sluice.sql.Scoring
import sluice.sql.syntax._

/** A user's job that touches all that the release made public. It is compiled against the release, never the checkout.
  *
  * Arguments: the URL of a model that rejects NaN, and a file with a row's values on each line. It prints the scores
  * of each way to get them, for tests/e2e/test_compatibility.py, and throws if anything else is wrong.
  */
object Program {
  def main(args: Array[String]): Unit = {
    val lines = Files.readAllLines(Paths.get(args(1))).toArray(Array.empty[String]).toVector
    val rows = lines.zipWithIndex.map { case (line, n) => Features(n.toString, line.split(' ').map(_.toFloat)) }
    val spark = SparkSession
      .builder()
      .config("spark.plugins", "sluice.SluicePlugin")
      .config("spark.sql.extensions", classOf[SluiceExtensions].getName)
      .config("spark.sluice.function.shared.url", args(0))
      .getOrCreate()
    val program = new Program(spark, args(0), rows)
    program.rowTypes()
    program.iterators()
    program.failures()
    program.typed()
    program.dataFrames()
    program.columns()
    program.sql()
    program.insight()
    program.cache()
    program.pipelines()
    program.plugin()
    spark.stop()
    Main.main(Array("--help"))
  }
}

private final class Program(spark: SparkSession, url: String, rows: Vector[Features]) {
  import spark.implicits._

  private val scorer = Scorer(url)
    .option("protocol", "raw")
    .option("batchSize", 8L)
    .option("maxErrorRatio", 0.5)
    .option("ordered", true)
    .options(Map("concurrency" -> "2", "requestTimeout" -> "30s"))
  private val table = rows.toDF()
  private val vector = col("vector")
  private val rejected = Features("rejected", rows.head.vector.map(_ => Float.NaN))

  def rowTypes(): Unit = {
    val Features(name, values) = rows.head.copy(id = "a")
    same((name, values.toSeq), ("a", rows.head.copy(vector = values).vector.toSeq))
    same(Features.tupled((name, values)).id, "a")
    same(Score.unapply(Score("a", 1).copy(score = 2)), Some(("a", 2f)))
    val error = ScoreError("invalid", None, "why").copy(status = Some(400))
    same(ScoreError.unapply(error), Some(("invalid", Some(400), "why")))
    same(ScoreResult.unapply(ScoreResult("a", None, None).copy(error = Some(error))), Some(("a", None, Some(error))))
  }

  def iterators(): Unit = {
    report("iterator", scorer.score(rows.iterator))
    report("several URLs", Scorer(url, s"$url?instance=2").score(rows.iterator))
    val address = new URI(url)
    val keys = Map("scoreService.host" -> address.getHost, "scoreService.port" -> address.getPort.toString)
    report("fromScoreService", Scorer.fromScoreService(keys).score(rows.iterator))
    report("fromScoreService in Java", FromJava.fromScoreService(keys).score(rows.iterator))
    contains(scorer.toString, url)
  }

  def failures(): Unit = {
    val results = scorer.tryScore((rows :+ rejected).iterator).toVector
    report("tryScore", results.init.iterator.map(result => Score(result.id, result.score.get)))
    val error = results.last.error.get
    same((results.last.score, error.kind, error.status), (None, "rejected", Some(400)))
    contains(error.message, "NaN")

    val failure = thrown(classOf[SluiceException])(scorer.score((rows :+ rejected).iterator).toVector)
    same((failure.kind, failure.status), ("rejected", Some(400)))
    contains((failure: RuntimeException).getMessage, "NaN")
    contains(thrown(classOf[IllegalArgumentException])(scorer.option("noSuchKey", "1")).getMessage, "noSuchKey")

    val abandoned = scorer.score(Iterator.continually(rows.head))
    same(abandoned.next().id, "0")
    abandoned.asInstanceOf[AutoCloseable].close()
  }

  def typed(): Unit = {
    report("Dataset", rows.toDS().mapPartitions(scorer.score).collect().iterator)
    report("RDD", spark.sparkContext.parallelize(rows, 2).mapPartitions(scorer.score).collect().iterator)
  }

  def dataFrames(): Unit = {
    report("syntax", table.score(scorer, Seq("vector")))
    report("syntax with names", table.score(scorer, features = Seq("vector"), outputCol = "risk"), "risk")
    Scoring.install(spark)
    report("Scoring", Scoring.score(table, scorer, asList("vector"), "risk"), "risk")
    report("Scoring in Java", FromJava.score(table, url, asList("vector")))

    val kept = (rows :+ rejected).toDF().score(scorer.option("onError", "keep"), Seq("vector"))
    val errors = kept.where("score is null").select("score_error.*").as[ScoreError].collect().toSeq
    same(errors.map(error => (error.kind, error.status)), Seq(("rejected", Some(400))))

    val printed = new ByteArrayOutputStream
    Console.withOut(printed)(table.check(scorer, Seq("vector")))
    contains(printed.toString, url)
    contains(Scoring.checkReport(table, scorer, asList("vector")), url)
    contains(FromJava.checkReport(table, url, asList("vector")), url)
  }

  def columns(): Unit = {
    report("syntax with Columns", table.score(scorer, Seq(vector)))
    report("syntax with Columns and a name", table.score(scorer, Seq(vector), "risk"), "risk")
    report("Columns in Java", FromJava.score(table, url, Array(vector)))
    report("call", table.withColumn("score", scorer(vector)))
    report("call in Java", table.withColumn("score", FromJava.call(url, vector)))

    val whole = table.withColumn("all", Scoring.call(scorer.option("onError", "keep").option("details", true), vector))
    report("call with details", whole.where("all.error is null and all.details.attempts = 1"), "all.value")

    val printed = new ByteArrayOutputStream
    Console.withOut(printed)(table.check(scorer, Seq(vector)))
    contains(printed.toString, url)
    contains(FromJava.checkReport(table, url, Array(vector)), url)
  }

  def sql(): Unit = {
    table.createOrReplaceTempView("customers")
    scorer.register(spark, "registered")
    FromJava.register(table, url, "from_java")
    spark.sql(s"CREATE TEMPORARY VIEW model USING sluice OPTIONS (function 'defined', url '$url')")
    for (name <- Seq("registered", "from_java", "defined", "shared"))
      report(s"function $name", spark.sql(s"SELECT id, $name(vector) AS score FROM customers"))
    val query = "SELECT * FROM registered(TABLE(SELECT * FROM customers), 'vector', outputCol => 'risk')"
    report("table function", spark.sql(query), "risk")
  }

  def insight(): Unit = {
    val previews = Seq(scorer.preview(table, Seq("vector")), scorer.preview(table, Seq(vector))) ++
      FromJava.previews(table, url, asList("vector"), Array(vector))
    for (preview <- previews; part <- Seq("curl", url)) contains(preview, part)

    val estimates = Seq(scorer.estimate(table, Seq("vector")), scorer.estimate(table, Seq(vector))) ++
      FromJava.estimates(table, url, asList("vector"), Array(vector))
    for (one <- estimates)
      same((one.rows, one.requests > 0, one.inputTokens, one.outputTokens, one.tokens), (rows.size, true, 0, 0, 0))

    val counted = scorer.option("batchSize", 1L)
    report("a scorer with stats", table.score(counted, Seq("vector")))
    val stats: Stats = counted.stats()
    same((stats.rows, stats.cachedRows, stats.failedRows), (rows.size, 0, 0))
    same((stats.requests, stats.statuses), (rows.size, Map(200 -> rows.size)))
    same((stats.inputTokens, stats.outputTokens), (0, 0))
  }

  def cache(): Unit = {
    val cached = scorer.option("cache", Paths.get("answers").toAbsolutePath.toString)
    for (run <- Seq("an empty cache", "a full cache")) report(run, table.score(cached, Seq("vector")))
    same(cached.stats().cachedRows, rows.size)
    report("dedupe", table.score(scorer.option("dedupe", true), Seq("vector")))
  }

  def pipelines(): Unit = {
    val stage = new ScoreTransformer().setScorer(scorer).setInputCols(Array("vector")).setOutputCol("risk")
    report("ScoreTransformer", stage.transform(table), "risk")
    same(stage.transformSchema(table.schema).fieldNames.toSeq, Seq("id", "vector", "risk"))

    val params = ParamMap(stage.scorer -> Scorer(url), stage.inputCols -> Array("x"), stage.outputCol -> "y")
    val copy: ScoreTransformer = stage.copy(params)
    same((copy.getScorer.toString, copy.getInputCols.toSeq, copy.getOutputCol), (Scorer(url).toString, Seq("x"), "y"))
    same(new ScoreTransformer("mine").uid, "mine")

    new Pipeline().setStages(Array(stage)).fit(table).save("pipeline")
    report("saved pipeline", PipelineModel.load("pipeline").transform(table), "risk")
    val saved = s"pipeline/stages/0_${stage.uid}"
    val loaded = Seq(ScoreTransformer.load(saved), FromJava.load(saved), FromJava.read(saved))
    same(loaded.map(_.getScorer.toString).distinct, Seq(scorer.toString))
  }

  def plugin(): Unit = {
    report("job limit", table.score(scorer.option("jobConcurrency", 2L), Seq("vector")))
    val plugin: SparkPlugin = new SluicePlugin
    require(plugin.driverPlugin() != null && plugin.executorPlugin() != null, "The plugin lacks a side")
  }

  private def scoresOf(scored: DataFrame, column: String) =
    scored.select("id", column).collect().iterator.map(row => Score(row.getString(0), row.getDouble(1).toFloat))

  private def report(way: String, scored: DataFrame, column: String = "score"): Unit =
    report(way, scoresOf(scored, column))

  private def report(way: String, scores: Iterator[Score]): Unit = {
    val all = scores.toVector
    same(all.map(_.id), rows.map(_.id))
    println(s"scores by $way: ${all.map(_.score).mkString(" ")}")
  }

  private def same(found: Any, wanted: Any): Unit = require(found == wanted, s"Found $found in place of $wanted")

  private def contains(text: String, part: String): Unit = require(text.contains(part), s"No $part in: $text")

  private def thrown[E](kind: Class[E])(action: => Any): E =
    kind.cast(scala.util.Try(action).failed.getOrElse(sys.error(s"No ${kind.getName} was thrown")))
}
