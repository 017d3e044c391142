package sluice.benchmarks

import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, Dataset, Encoder, Encoders, SparkSession}

import sluice.{Features, Score}

/** The rows as a table, and the check of a scored one. */
final class Table private (rows: Long) {
  import Table._

  def numbers: Dataset[java.lang.Long] = spark.range(0, rows, 1, sys.props("table.partitions").toInt)

  def generated: Dataset[Features] = numbers.map((n: java.lang.Long) => Rows.row(n))(features)

  lazy val cached: DataFrame = {
    val table = generated.toDF().cache()
    table.count()
    table
  }

  lazy val expected: Totals =
    Totals.sum(Totals.of(numbers.map((n: java.lang.Long) => Rows.expected(Rows.row(n)))(scores).toDF()))

  private val plans = mutable.Map.empty[Job, RDD[Totals]]

  /** Scores the whole table as often as it takes to reach the job's rows. The floor has only its count checked. */
  def passes(job: Job, wanted: Totals)(plan: => RDD[Totals]): () => Long = {
    // Planning is no cost of a row, and the compiler would be busy with the planner for hundreds of queries.
    val pass = plans.getOrElseUpdate(job.copy(rows = 0), plan)
    val passes = math.max(1, math.round(job.rows.toDouble / rows))
    () => {
      (1L to passes).foreach { _ =>
        val found = Totals.sum(pass)
        require(if (job.isFloor) found.count == rows else found == wanted, s"Found $found in place of $wanted")
      }
      passes * rows
    }
  }
}

object Table {
  val spark: SparkSession = SparkSession.builder().getOrCreate()
  val features: Encoder[Features] = Encoders.product[Features]
  val scores: Encoder[Score] = Encoders.product[Score]

  private val tables = mutable.LongMap.empty[Table]

  def withRows(rows: Long): Table = tables.getOrElseUpdate(rows, new Table(rows))
}
