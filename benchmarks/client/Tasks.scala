package sluice.benchmarks

import scala.concurrent.Await
import scala.concurrent.duration.Duration

import org.apache.spark.{InterruptibleIterator, SparkConf, SparkContext, TaskContext}

import sluice.{Features, Score}

/** Many short tasks, eight at a time. One in ten abandons its iterator, and a round ends with eight more being killed. */
object Tasks {
  private val Slots = 8
  private val TaskRows = 1000L

  private val spark = new SparkContext(s"local[$Slots]", "tasks", new SparkConf)

  private val unscored: Iterator[Features] => Iterator[Score] =
    rows => new InterruptibleIterator(TaskContext.get(), rows.map(row => Score(row.id, 0)))

  def prepare(job: Job): () => Long = () => {
    val isFloor = job.isFloor
    val score = if (isFloor) unscored else job.scorer.score
    val tasks = (job.rows / TaskRows).toInt
    spark.parallelize(0 until tasks, tasks).foreach { task =>
      val scores = score(Rows.iterator(TaskRows))
      if (task % 10 == 0) Rows.check(scores.take(1), 1, isFloor) else Rows.check(scores, TaskRows, isFloor)
    }

    val endless =
      spark.parallelize(0 until Slots, Slots).foreachAsync(_ => score(Rows.iterator(Long.MaxValue)).foreach(identity))
    Thread.sleep(100)
    require(!endless.isCompleted, s"Tasks failed before they were killed: ${endless.value}")
    endless.cancel()
    Await.ready(endless, Duration.Inf)
    while (spark.statusTracker.getExecutorInfos.exists(_.numRunningTasks > 0)) Thread.sleep(10)
    tasks * TaskRows
  }
}
