package sluice.benchmarks

import org.apache.spark.sql.{DataFrame, Dataset, Encoder, Encoders, Row, SparkSession}
import org.apache.spark.sql.functions.{col, count, hash, lit, sum}

import sluice.{Features, Score}

/** The rows as a table, and the check of a scored one. */
object Table {
  val rows: Long = sys.props("table.rows").toLong
  val spark: SparkSession = SparkSession.builder().getOrCreate()
  val features: Encoder[Features] = Encoders.product[Features]
  val scores: Encoder[Score] = Encoders.product[Score]

  def generated: Dataset[Features] =
    spark.range(0, rows, 1, sys.props("table.partitions").toInt).map((n: java.lang.Long) => Rows.row(n))(features)

  lazy val cached: DataFrame = {
    val table = generated.toDF().cache()
    table.count()
    table
  }

  lazy val expected: Row = checksum(generated.map((row: Features) => Rows.expected(row))(scores).toDF())

  def checksum(scored: DataFrame): Row =
    scored.select(count(lit(1)), sum(hash(col("id"), col("score")))).collect().head

  /** Scores the whole table as often as it takes to reach the job's rows. The floor has only its count checked. */
  def passes(job: Job, wanted: Row)(pass: => Row): () => Long = () => {
    val passes = math.max(1, math.round(job.rows.toDouble / rows))
    (1L to passes).foreach { _ =>
      val found = pass
      require(if (job.isFloor) found(0) == rows else found == wanted, s"The count and checksum are $found, not $wanted")
    }
    passes * rows
  }
}
