import org.apache.spark.sql.{Dataset, SparkSession}

import sluice.{Features, Score, Scorer}

/** Scores the rows that train.py wrote, and compares the scores with the model's own. Arguments: a URL and the rows. */
object ScoreJob {
  private val Copies = 2000

  // A matrix product rounds differently for different numbers of rows.
  private val Tolerance = 1e-5

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().appName("Sluice example").getOrCreate()
    import spark.implicits._

    val rows = spark.read.schema("id string, vector array<float>, expected float").json(args(1))
    val features: Dataset[Features] = rows.select("id", "vector").as[Features]

    val scorer = Scorer(args(0))
    val scores: Dataset[Score] = features.mapPartitions(scorer.score)
    scores.show(5)

    // The data set is small, so the rate is taken over many copies of it.
    val expected = rows.select("id", "expected").as[(String, Float)].collect().toMap
    val copies = spark.range(Copies).toDF("copy").crossJoin(features.hint("broadcast")).as[Features]
    val start = System.nanoTime()
    val verdicts =
      copies.mapPartitions(scorer.score).rdd.map(s => (s.score - expected(s.id)).abs <= Tolerance).countByValue()
    val seconds = (System.nanoTime() - start) / 1e9
    spark.stop()

    val total = expected.size.toLong * Copies
    println(
      f"Scored $total%,d rows ($Copies%,d copies of the data) in $seconds%.1f s: ${total / seconds}%,.0f rows a second."
    )
    if (verdicts.toMap != Map(true -> total))
      sys.error(s"The scores differ from the model's own. Rows by match: $verdicts")
    println("Every score matches the model's own prediction.")
  }
}
