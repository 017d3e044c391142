package sluice.internal.job

import java.io.PrintStream

import scala.collection.mutable
import scala.concurrent.duration._

import org.apache.spark.scheduler._

/** Prints the rows scored so far, which it learns from heartbeats and from tasks that end.
  *
  * @param rowsId
  *   the accumulator that counts them
  */
private[job] final class Progress(rowsId: Long, err: PrintStream, interval: FiniteDuration = 3.seconds)
    extends SparkListener {
  private val running = mutable.LongMap.empty[Long]
  private var finishedRows, finishedMillis, shownRows = 0L
  private var tasks, finishedTasks = 0
  private var nextLine = interval.fromNow

  override def onStageSubmitted(event: SparkListenerStageSubmitted): Unit = synchronized {
    tasks += event.stageInfo.numTasks
  }

  override def onTaskStart(event: SparkListenerTaskStart): Unit = synchronized(running(event.taskInfo.taskId) = 0)

  override def onExecutorMetricsUpdate(event: SparkListenerExecutorMetricsUpdate): Unit = synchronized {
    for ((task, _, _, updates) <- event.accumUpdates if running.contains(task)) running(task) = rowsIn(updates)
    show()
  }

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = synchronized {
    running -= event.taskInfo.taskId
    if (event.taskInfo.successful) {
      val rows = rowsIn(event.taskInfo.accumulables)
      finishedTasks += 1
      finishedRows += rows
      if (rows > 0) finishedMillis += event.taskMetrics.executorRunTime
      notifyAll()
    }
    show()
  }

  /** The time of all tasks that scored. Events trail the job, so this waits until they account for its `rows`. */
  def taskNanos(rows: Long): Long = synchronized {
    val deadline = 5.seconds.fromNow
    while (finishedRows < rows && deadline.hasTimeLeft()) wait(100)
    finishedMillis.millis.toNanos
  }

  private def rowsIn(updates: Iterable[AccumulableInfo]): Long =
    updates.filter(_.id == rowsId).flatMap(_.update).collect { case rows: Long => rows }.sum

  private def show(): Unit = {
    val rows = finishedRows + running.values.sum
    if (nextLine.isOverdue() && rows != shownRows) {
      err.println(s"${Summary.number(rows)} rows so far; $finishedTasks of $tasks tasks done")
      shownRows = rows
      nextLine = interval.fromNow
    }
  }
}
