import java.util.concurrent.CountDownLatch

import scala.collection.mutable

import org.apache.spark.sql.SparkSession
import org.apache.spark.streaming.{Milliseconds, Seconds, State, StateSpec, StreamingContext}

import sluice.{Features, Scorer}

/** The totals of [[Totals]] again, from a batch run and from a DStream. It takes the same arguments. */
@annotation.nowarn("cat=deprecation") // DStreams are, and have many users still
object Comparison {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    import spark.implicits._
    val events = spark.read.schema(Totals.Schema).json(args(1))

    Totals.scores(events, args(0)).collect().groupMap(_._1)(_._2).toSeq.sortBy(_._1).foreach { case (key, scores) =>
      println(Total(key, scores.length.toLong, scores.sum).line("batch"))
    }

    val context = new StreamingContext(spark.sparkContext, Milliseconds(200))
    context.checkpoint(args(2))
    val arrivals = events.withColumnRenamed("key", "id").as[Features].rdd.cache().randomSplit(Array(1, 1), seed = 1)
    val update = (key: String, score: Option[Float], state: State[Total]) =>
      score.foreach(value => state.update(state.getOption().getOrElse(Total(key, 0, 0)).plus(value.toDouble)))
    context
      .queueStream(mutable.Queue.from(arrivals))
      .mapPartitions(Scorer(args(0)).score)
      .map(scored => scored.id -> scored.score)
      .mapWithState(StateSpec.function(update).timeout(Seconds(30)))
      .stateSnapshots()
      .foreachRDD { snapshot =>
        val totals = snapshot.values.collect().sortBy(_.key)
        if (batchesLeft.getCount == 1) totals.foreach(total => println(total.line("dstream")))
        batchesLeft.countDown()
      }
    context.start()
    while (batchesLeft.getCount > 0) context.awaitTerminationOrTimeout(100)
    context.stop()
  }

  private val batchesLeft = new CountDownLatch(2)
}
