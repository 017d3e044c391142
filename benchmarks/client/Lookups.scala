package sluice.benchmarks

import org.apache.spark.sql.{DataFrame, Encoders}
import org.apache.spark.sql.functions.col

import sluice.Score
import sluice.sql.syntax._

/** A GET for each row of a cached table of ids. */
object Lookups {
  def ids(table: Table): DataFrame = table.numbers.selectExpr("string(id) as id").cache()

  /** As in server/formats.cpp. */
  def expected(table: Table): DataFrame =
    table.numbers
      .map((n: java.lang.Long) => Score(n.toString, Rows.folded(n.intValue * -1640531535)))(Table.scores)
      .toDF()

  def scored(job: Job, ids: DataFrame): DataFrame =
    if (job.isSluice) ids.score(job.scorer.option("outputType", "float").option("outputName", "score"), Seq("id"))
    else ids.select(col("id")).as(Encoders.STRING).mapPartitions(rival(job))(Table.scores).toDF()

  private def rival(job: Job): Iterator[String] => Iterator[Score] =
    if (job.client == "netty") Client.netty(job).lookUp else JdkClient(job.urls.head, 1, job.concurrency.get).lookUp
}
