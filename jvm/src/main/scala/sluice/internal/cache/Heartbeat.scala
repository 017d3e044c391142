package sluice.internal.cache

import scala.concurrent.duration._

import org.apache.hadoop.fs.Path
import org.apache.spark.TaskContext

/** A file that a task renews while it sends rows. After an executor is lost, and with speculation, Spark starts a second
  * attempt while the first still runs, and both would pay for the same rows.
  *
  * @param work
  *   names the rows, and is the same for all attempts
  */
private[sluice] final class Heartbeat(store: SegmentStore, work: String) {
  private val Silence = 10.seconds
  private val Abandoned = 1.day

  private val task = TaskContext.get()
  private val own = new Path(store.heartbeats, s"$work-${task.taskAttemptId()}")

  private[cache] def renew(): Unit = CacheFolder.writing(store.heartbeats)(store.files.create(own).close())

  private[cache] def remove(): Unit = CacheFolder.writing(store.heartbeats)(store.files.delete(own, false))

  def awaitOtherAttempts(): Unit = if (task.attemptNumber() > 0 || task.stageAttemptNumber() > 0) {
    def all = CacheFolder.list(store.files, store.heartbeats)
    def others =
      all.filter(_.getPath.getName.startsWith(s"$work-")).map(one => one.getPath -> one.getModificationTime).toMap
    var (seen, deadline) = (others, Silence.fromNow)
    while (seen.nonEmpty && deadline.hasTimeLeft() && !task.isInterrupted()) {
      Thread.sleep(500)
      val now = others
      if (now != seen) deadline = Silence.fromNow
      seen = now
    }
    val old = all.filter(System.currentTimeMillis - _.getModificationTime > Abandoned.toMillis).map(_.getPath)
    if (deadline.isOverdue()) (seen.keys ++ old).foreach(store.files.delete(_, false))
  }
}
