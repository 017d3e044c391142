package sluice.benchmarks

import java.lang.Float.floatToRawIntBits
import java.util.SplittableRandom

import org.apache.spark.sql.{Column, DataFrame, Dataset, Encoder, Encoders}
import org.apache.spark.sql.functions.{array, col}

import sluice.Score

/** A row as business tables have them: 20 doubles, 10 prices, 10 integers and 10 strings. */
final case class Mixed(id: String, numbers: Array[Double], integers: Array[Int], strings: Array[String])

object Mixed {
  private val Numbers = 30
  private val Others = 10
  private val Words = Array("basic", "premium", "month-to-month", "two years", "bank transfer", "credit card", "no")

  private val encoder: Encoder[Mixed] = Encoders.product[Mixed]
  private val groups = Seq("numbers" -> Numbers, "integers" -> Others, "strings" -> Others)

  val columns: Seq[String] = for ((group, count) <- groups; i <- 0 until count) yield s"$group$i"

  def row(n: Long): Mixed = {
    val random = new SplittableRandom(n)
    Mixed(
      n.toString,
      Array.tabulate(Numbers)(i => if (i < 20) 200 * random.nextDouble() - 100 else random.nextInt(100000) / 100.0),
      Array.tabulate(Others)(i => random.nextInt(10 << 2 * i)),
      Array.tabulate(Others)(i => s"${Words(random.nextInt(Words.length))} ${random.nextInt(1 + 10 * i)}")
    )
  }

  /** As in server/formats.cpp. */
  def expected(row: Mixed): Score = {
    val numbers = (row.numbers ++ row.integers.map(_.toDouble)).map(value => floatToRawIntBits(value.toFloat))
    Score(row.id, Rows.folded(numbers.sum + row.strings.mkString.map(_.toInt).sum))
  }

  /** With a column for each value. */
  def table(numbers: Dataset[java.lang.Long]): DataFrame = {
    val cells: Seq[Column] = for ((group, count) <- groups; i <- 0 until count) yield col(group)(i).as(s"$group$i")
    numbers.map((n: java.lang.Long) => row(n))(encoder).select(col("id") +: cells: _*)
  }

  def typed(table: DataFrame): Dataset[Mixed] = {
    val lists = groups.map { case (group, _) => array(columns.filter(_.startsWith(group)).map(col): _*).as(group) }
    table.select(col("id") +: lists: _*).as(encoder)
  }
}
