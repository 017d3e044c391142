import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}
import org.apache.spark.sql.streaming.{GroupState, GroupStateTimeout, OutputMode, Trigger}

import sluice.Scorer
import sluice.sql.syntax._

final case class Total(key: String, count: Long, sum: Double) {
  def plus(score: Double): Total = Total(key, count + 1, sum + score)
  def line(label: String): String = s"$label $key: count $count, mean ${sum / count}"
}

/** Scores events as they arrive in a directory, and keeps a count and a mean score for each key.
  *
  * Arguments: the model's URL, the directory, and one for the checkpoint.
  */
object Totals {
  val Schema = "key string, vector array<float>"

  def scores(events: DataFrame, url: String): Dataset[(String, Double)] = {
    import events.sparkSession.implicits._
    events.score(Scorer(url), Seq("vector")).select("key", "score").as[(String, Double)]
  }

  private def update(key: String, scored: Iterator[(String, Double)], state: GroupState[Total]): String =
    if (state.hasTimedOut) {
      val last = state.get
      state.remove()
      last.line("idle")
    } else {
      state.update(scored.map(_._2).foldLeft(state.getOption.getOrElse(Total(key, 0, 0)))(_.plus(_)))
      state.setTimeoutDuration("30 seconds")
      state.get.line("stream")
    }

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    import spark.implicits._

    scores(spark.readStream.schema(Schema).option("maxFilesPerTrigger", 1).json(args(1)), args(0))
      .groupByKey(_._1)
      .mapGroupsWithState(GroupStateTimeout.ProcessingTimeTimeout)(update)
      .writeStream
      .outputMode(OutputMode.Update)
      .option("checkpointLocation", args(2))
      .trigger(Trigger.ProcessingTime("200 milliseconds"))
      .foreachBatch((lines: Dataset[String], _: Long) => lines.collect().sorted.foreach(println))
      .start()
      .awaitTermination()
  }
}
