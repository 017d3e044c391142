package sluice.benchmarks

import java.io.File

import scala.collection.mutable

import org.apache.spark.sql.{DataFrame, Encoders}
import org.apache.spark.sql.functions.{array, col, lit}

import sluice.Features
import sluice.sql.syntax._

/** The routes through Spark SQL. */
object Tables {
  import Table.{features, spark}

  private val columns = (0 until Rows.Width).map(i => s"f$i")
  private val embedded = Encoders.product[Embedded]
  private val expected = mutable.Map.empty[(String, Table), Totals]

  def prepare(job: Job): () => Long = {
    val table = Table.withRows(job.tableRows)
    // Over the default of 100 fields a rival's Parquet scan has no batches. Sluice is left to the default.
    if (!job.isSluice) spark.conf.set("spark.sql.codegen.maxFields", "200")
    def input = job.route match {
      case "parquet" => parquet(job)(spread(table))
      case "mixed" => parquet(job)(Mixed.table(table.numbers))
      case "lookup" => Lookups.ids(table)
      case _ => table.cached
    }
    def totals(scores: => DataFrame) = expected.getOrElseUpdate(job.route -> table, Totals.sum(Totals.of(scores)))
    val wanted = job.route match {
      case "embeddings" =>
        totals(table.generated.map((row: Features) => Embedded(row.id, Rows.embedding(row)))(embedded).toDF())
      case "mixed" =>
        totals(table.numbers.map((n: java.lang.Long) => Mixed.expected(Mixed.row(n)))(Table.scores).toDF())
      case "lookup" => totals(Lookups.expected(table))
      case _ => table.expected
    }
    if (job.isFloor && job.route == "dataframe") table.passes(job, wanted)(Floor.internalRows(input, job.batchSize))
    else table.passes(job, wanted)(Totals.of(scored(job, input)))
  }

  // All clients work in one directory, so the first one writes the table for all.
  private def parquet(job: Job)(rows: => DataFrame) = {
    val path = s"${job.route}-${job.tableRows}"
    if (!new File(path).exists) rows.write.parquet(path)
    spark.read.parquet(path)
  }

  private def spread(table: Table) =
    table.generated.select(col("id") +: columns.zipWithIndex.map { case (name, i) => col("vector")(i).as(name) }: _*)

  /** One partition of any length, from a source that allocates nothing: a number, and the same vector in each row. */
  def prepareRange(job: Job): () => Long = () => {
    spark.conf.set("spark.sql.codegen.wholeStage", "false") // such a stage queues each of its rows in a new list node
    val row = Rows.row(0)
    val rows = spark.range(0, job.rows, 1, 1).withColumn("vector", lit(row.vector))
    val scored = rows.score(job.scorer.option("outputType", "float"), Seq("vector"))
    val right = scored.where(col("score") === Rows.expected(row).score).count()
    require(right == job.rows, s"$right right scores for ${job.rows} rows")
    right
  }

  /** One row of nested lists, `job.tableRows` structs in all, sent to an echo `job.rows` times. */
  def prepareEcho(job: Job): () => Long = () => {
    val box = "named_struct('label', string(i), 'box', array(i, i, i, i), 'scores', map('p', i / 8))"
    val rows =
      spark.range(0, job.rows, 1, 1).selectExpr(s"transform(sequence(1, ${job.tableRows}), i -> $box) as boxes")
    val scored = rows.score(job.scorer.option("outputType", rows.schema.toDDL), Seq("boxes"))
    val right = scored.where(s"element_at(score.boxes, -1).box[3] = ${job.tableRows}").count()
    require(right == job.rows, s"$right right scores for ${job.rows} rows")
    right
  }

  private def scored(job: Job, table: DataFrame): DataFrame = {
    def typed(rows: DataFrame) = rows.as(features).mapPartitions(Client.scoreFunction(job))(Table.scores).toDF()
    def scorer(outputType: String) = job.scorer.option("outputType", outputType)
    (job.route, job.isSluice) match {
      case ("parquet", true) => table.score(scorer("float"), columns)
      case ("parquet", false) => typed(table.select(col("id"), array(columns.map(col): _*).as("vector")))
      case ("mixed", true) => table.score(scorer("float"), Mixed.columns)
      case ("mixed", false) =>
        Mixed.typed(table).mapPartitions(Client.jsonRival(job, Wire.JsonMixed))(Table.scores).toDF()
      case ("embeddings", true) => table.score(scorer("array<float>"), Seq("vector"))
      case ("embeddings", false) =>
        table.as(features).mapPartitions(Client.jsonRival(job, Wire.JsonEmbeddings))(embedded).toDF()
      case ("lookup", _) => Lookups.scored(job, table)
      case ("column", _) => table.withColumn("score", scorer("float")(col("vector")))
      case ("sql", _) =>
        scorer("float").register(spark, "model")
        table.createOrReplaceTempView("rows")
        spark.sql("SELECT id, model(vector) AS score FROM rows")
      case ("dataframe", true) => table.score(scorer("float"), Seq("vector"))
      case _ => typed(table)
    }
  }
}
