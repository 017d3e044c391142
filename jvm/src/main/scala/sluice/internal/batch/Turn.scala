package sluice.internal.batch

import java.util.concurrent.{CountDownLatch, TimeUnit}

import scala.concurrent.duration._

import org.apache.hadoop.fs.Path

import sluice.internal.cache.{Disk, Heartbeat, KeyRange}

/** The right to change a subfolder's batches, which one task of all applications has at a time. So whoever has it knows
  * that what is half done there has been given up.
  */
private[batch] final class Turn(disk: Disk, root: Path) {
  private val Silence = 1.minute
  private val Renewal = 5.seconds

  @volatile private var renewedAt = 0L
  @volatile private var wasSilent = false

  def apply[T](work: => T): T = taking { heartbeat => heartbeat.awaitTurn(); true }(work).get

  /** For work that can be left to a later task. */
  def ifFree(work: => Unit): Unit = { taking(_.tryTurn())(work); () }

  /** Before a step that costs money or deletes something. It throws long before another task would take over. */
  def check(): Unit = if (wasSilent || isOverdue)
    Disk.fail(s"This task could not write to $root for half a minute, so another may have taken over. Run it again.")

  private def taking[T](take: Heartbeat => Boolean)(work: => T): Option[T] = {
    // Every such task has the same sample, and so waits for every other.
    val heartbeat = new Heartbeat(disk, root, KeyRange.All, Array(0L), Silence)
    val hasEnded = new CountDownLatch(1)
    val renewer = new Thread(() => while (!hasEnded.await(Renewal.toMillis, TimeUnit.MILLISECONDS)) renew(heartbeat))
    renewer.setName("sluice-batches")
    renewer.setDaemon(true)
    try
      if (!Disk.writing(root)(take(heartbeat))) None
      else {
        renewedAt = System.currentTimeMillis
        wasSilent = false
        renewer.start()
        Some(Disk.writing(root)(work))
      }
    finally {
      hasEnded.countDown()
      try renewer.join()
      finally heartbeat.remove()
    }
  }

  private def isOverdue = System.currentTimeMillis - renewedAt > Silence.toMillis / 2

  private def renew(heartbeat: Heartbeat): Unit =
    try {
      heartbeat.renew()
      wasSilent ||= isOverdue
      renewedAt = System.currentTimeMillis
    } catch {
      // `check` tells of it. Spark halts the executor for whatever escapes a thread.
      case _: Throwable => ()
    }
}
