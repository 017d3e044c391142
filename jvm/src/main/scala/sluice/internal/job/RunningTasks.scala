package sluice.internal.job

import java.util.concurrent.TimeUnit.{NANOSECONDS, SECONDS}

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.scheduler._

/** Spark reports a failed write before its other tasks have died, and each of them can still make the output's folder. */
private[job] object RunningTasks {
  private val MostWaitSeconds = 30L

  /** Runs `write`. If that throws, it waits for the tasks, and then runs `cleanUp`. */
  def awaitOnFailure(spark: SparkContext)(write: => Unit)(cleanUp: => Unit): Unit = {
    val running = new Listener
    var written = false
    spark.addSparkListener(running)
    try {
      write
      written = true
    } finally
      // Events come late but in order, so the end of an empty job shows that all earlier ones have come.
      try if (!written && !spark.isStopped) running.await(spark.emptyRDD[Int].countAsync().jobIds)
      finally {
        spark.removeSparkListener(running)
        if (!written) cleanUp
      }
  }

  private final class Listener extends SparkListener {
    private val jobs, endedJobs = mutable.Set.empty[Int]
    private val tasks = mutable.Set.empty[Long]

    override def onJobStart(event: SparkListenerJobStart): Unit = change(jobs += event.jobId)
    override def onJobEnd(event: SparkListenerJobEnd): Unit = change(endedJobs += event.jobId)
    override def onTaskStart(event: SparkListenerTaskStart): Unit = change(tasks += event.taskInfo.taskId)
    override def onTaskEnd(event: SparkListenerTaskEnd): Unit = change(tasks -= event.taskInfo.taskId)

    def await(lastJobs: Seq[Int]): Unit = synchronized {
      jobs ++= lastJobs
      val deadline = System.nanoTime() + SECONDS.toNanos(MostWaitSeconds)
      while ((!jobs.subsetOf(endedJobs) || tasks.nonEmpty) && deadline - System.nanoTime() > 0)
        NANOSECONDS.timedWait(this, deadline - System.nanoTime())
    }

    private def change(update: => Any): Unit = synchronized {
      update
      notifyAll()
    }
  }
}
