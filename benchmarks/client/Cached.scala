package sluice.benchmarks

import java.io.File

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.{array, col, count, hash, lit, sum, when}

import sluice.sql.syntax._

/** For the option `cache`: a Parquet table of an id and four floats. Each run plans anew, or it would reuse a shuffle. */
object Cached {
  import Table.spark

  private val expected = scala.collection.mutable.LongMap.empty[Row]

  private def parquet(name: String)(rows: => DataFrame) = {
    if (!new File(name).exists) rows.write.parquet(name)
    spark.read.parquet(name)
  }

  private def table(rows: Long, isSkewed: Boolean) = parquet(s"table-$rows-$isSkewed") {
    val n = when(lit(isSkewed) && col("id") % 2 === 0, 0L).otherwise(col("id"))
    spark.range(0, rows, 1, 2).select(col("id"), array(n, n % 1000, n % 97, n % 7).cast("array<float>").as("vector"))
  }

  private def totals(scored: DataFrame) =
    scored.select(count(lit(1)), sum(hash(col("id"), col("vector"), col("score")))).head()

  /** `job.rows` micro-batches of 100 new rows. */
  def prepareStream(job: Job): () => Long = () => {
    val events =
      spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 100L).option("numPartitions", 2L).load()
    val rows = events.select(array(Seq.fill(4)(col("value").cast("float")): _*).as("vector"))
    val query = rows.score(job.scorer, Seq("vector")).writeStream.format("noop").start()
    while (Option(query.lastProgress).forall(_.batchId + 1 < job.rows)) query.awaitTermination(10)
    query.stop()
    job.rows
  }

  /** Rows of 50 MB, in two partitions. */
  def prepareLarge(job: Job): () => Long = () => {
    val rows = spark.range(0, job.rows, 1, 2).selectExpr("id", "repeat(lpad(string(id), 100, '.'), 500000) AS text")
    rows.score(job.scorer, Seq("text")).where("length(score) > 0").select("id").collect().length.toLong
  }

  def prepare(job: Job): () => Long = {
    val rows = table(job.rows, job.route == "skewed")
    def uncached = rows.score(job.copy(options = job.options - "cache").scorer, Seq("vector"))
    def answers = parquet(s"answers-${job.rows}")(uncached.select("id", "score"))
    val isChecked = job.route == "hits" || job.route == "join"
    val wanted = if (isChecked) Some(expected.getOrElseUpdate(job.rows, totals(rows.join(answers, "id")))) else None
    () => {
      val found = totals(if (job.route == "join") rows.join(answers, "id") else rows.score(job.scorer, Seq("vector")))
      require(found.getLong(0) == job.rows && wanted.forall(_ == found), s"Found $found in place of $wanted")
      job.rows
    }
  }
}
