package sluice.benchmarks

import java.io.File

import org.apache.spark.sql.{DataFrame, Encoders, Row, SparkSession}
import org.apache.spark.sql.functions.{array, col, count, hash, lit, sum}

import sluice.{Features, Score}
import sluice.sql.syntax._

/** The routes through Spark SQL. Each scores one whole table, as often as it takes to reach the job's rows. */
object Tables {
  private val TableRows = sys.props("table.rows").toLong
  private val Parquet = "table.parquet"
  private val columns = (0 until Rows.Width).map(i => s"f$i")

  private val spark = SparkSession.builder().master("local[2]").getOrCreate()
  private val features = Encoders.product[Features]
  private val scores = Encoders.product[Score]

  private def generated = spark.range(0, TableRows, 1, 2).map((n: java.lang.Long) => Rows.row(n))(features)

  lazy val expected: Row = checksum(generated.map((row: Features) => Rows.expected(row))(scores).toDF())

  lazy val cached: DataFrame = {
    val table = generated.toDF().cache()
    table.count()
    table
  }

  // Both clients work in one directory, so the first one writes the table for both.
  private lazy val parquet = {
    if (!new File(Parquet).exists) {
      val spread = columns.zipWithIndex.map { case (name, i) => col("vector")(i).as(name) }
      generated.select(col("id") +: spread: _*).write.parquet(Parquet)
    }
    spark.read.parquet(Parquet)
  }

  def prepare(job: Job): () => Long = {
    val table = if (job.route == "parquet") parquet else cached
    val wanted = expected
    val passes = math.max(1, math.round(job.rows.toDouble / TableRows))
    () => {
      (1L to passes).foreach { _ =>
        val found = checksum(scored(job, table))
        require(found == wanted, s"Wrong scores: the count and checksum are $found, not $wanted")
      }
      passes * TableRows
    }
  }

  private def scored(job: Job, table: DataFrame): DataFrame = {
    def typed(rows: DataFrame) = rows.as(features).mapPartitions(job.score)(scores).toDF()
    job.route match {
      case "parquet" if job.isRival => typed(table.select(col("id"), array(columns.map(col): _*).as("vector")))
      case "parquet" => table.score(job.scorer.option("outputType", "float"), columns)
      case "dataframe" if !job.isRival => table.score(job.scorer.option("outputType", "float"), Seq("vector"))
      case _ => typed(table)
    }
  }

  private def checksum(scored: DataFrame): Row =
    scored.select(count(lit(1)), sum(hash(col("id"), col("score")))).collect().head
}
