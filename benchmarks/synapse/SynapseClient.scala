package sluice.benchmarks

import com.microsoft.azure.synapse.ml.io.http.{JSONInputParser, JSONOutputParser, SimpleHTTPTransformer}
import com.microsoft.azure.synapse.ml.stages.{FixedMiniBatchTransformer, FlattenBatch}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.types.{ArrayType, FloatType}

import sluice.sql.syntax._

/** SynapseML's HTTP transformer with mini-batches, and Sluice on the Spark line that SynapseML is built for. */
object SynapseClient {
  def main(args: Array[String]): Unit = Runs.measure { job =>
    val table = Table.withRows(job.tableRows)
    val rows = table.cached
    def scored =
      if (job.isSluice) rows.score(job.scorer.option("outputType", "float"), Seq("vector")) else synapse(job, rows)
    table.passes(job, table.expected)(Totals.of(scored))
  }

  private def synapse(job: Job, table: DataFrame): DataFrame = {
    val batches = new FixedMiniBatchTransformer().setBatchSize(job.batchSize).transform(table)
    val replies = new SimpleHTTPTransformer()
      .setInputCol("vector")
      .setOutputCol("score")
      .setInputParser(new JSONInputParser().setUrl(job.urls.head))
      .setOutputParser(new JSONOutputParser().setDataType(ArrayType(FloatType)))
      .setConcurrency(job.concurrency.get / Table.spark.sparkContext.defaultParallelism) // it counts for each task
      .transform(batches)
    // Flattening the vectors too would cost more, and the check does not read them.
    new FlattenBatch().transform(replies.select("id", "score"))
  }
}
