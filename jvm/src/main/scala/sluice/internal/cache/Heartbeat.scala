package sluice.internal.cache

import java.nio.ByteBuffer
import java.util.UUID

import scala.collection.mutable
import scala.concurrent.duration._

import org.apache.hadoop.fs.{FileStatus, Path}

import sluice.internal.host.Host

/** A file that a task renews while it sends rows. Tasks that would pay for the same rows take turns by it: two attempts
  * of one task, two branches of one query, or two queries.
  *
  * @param sample
  *   the values of the query's [[KeySample]]
  * @param silence
  *   after which a task is taken for dead
  */
private[internal] final class Heartbeat(
    disk: Disk,
    parent: Path,
    range: KeyRange,
    sample: Array[Long],
    silence: FiniteDuration = 10.seconds
) {
  import Heartbeat._

  private val folder = new Path(parent, "_running")
  private val own = new Path(folder, s"${System.currentTimeMillis}-${range.index}-${range.count}-${UUID.randomUUID}")
  private val sharesRows = mutable.Map.empty[Path, Boolean]
  private val lastChange = mutable.Map.empty[Path, (Long, Deadline)]

  def renew(): Unit = {
    val bytes = sample.foldLeft(ByteBuffer.allocate(4 + 8 * sample.length).putInt(sample.length))(_.putLong(_))
    Disk.writing(parent)(disk.write(own, bytes.array))
  }

  def remove(): Unit = disk.discard(own)

  /** A task writes its file and then looks for others, so of any two at least one sees the other. Where both do, the
    * later name gives way.
    */
  def awaitTurn(): Unit = {
    var pause = FirstPause
    var isAnnounced = true
    renew()
    var others = rivals()
    while (others.nonEmpty || !isAnnounced) {
      isAnnounced = others.forall(_.getName > own.getName)
      if (isAnnounced) renew() else remove()
      if (others.nonEmpty) Thread.sleep(pause)
      if (Host.current.currentTask.isKilled) throw new InterruptedException("Scoring was cancelled.")
      pause = math.min(2 * pause, LongestPause)
      others = rivals()
    }
  }

  /** The same without waiting. False if another has the turn, or wants it. */
  def tryTurn(): Boolean = {
    renew()
    rivals().isEmpty
  }

  private def rivals(): Seq[Path] = disk.list(folder).filter(_.getPath.getName != own.getName).flatMap { file =>
    val isRival = isAlive(file) && (file.getPath.getName match {
      case Name(index, count) => range.overlaps(KeyRange(index.toInt, count.toInt)) && maySendOurRows(file.getPath)
      case _ => false
    })
    Some(file.getPath).filter(_ => isRival)
  }

  // By this machine's own clock, since the file system's may differ.
  private def isAlive(file: FileStatus): Boolean = {
    val time = file.getModificationTime
    if (!lastChange.get(file.getPath).exists(_._1 == time)) lastChange(file.getPath) = time -> silence.fromNow
    val isDead = lastChange(file.getPath)._2.isOverdue() || System.currentTimeMillis - time > Abandoned.toMillis
    if (isDead) disk.discard(file.getPath)
    !isDead
  }

  // A file that is being written is read again in a moment.
  private def maySendOurRows(other: Path): Boolean = sample.nonEmpty && {
    if (!sharesRows.contains(other))
      for (
        bytes <- disk.read(other).map(ByteBuffer.wrap) if bytes.remaining >= 4 && 8L * bytes.getInt == bytes.remaining
      )
        sharesRows(other) = KeySample.sharesMuch(sample, Array.fill(bytes.remaining / 8)(bytes.getLong))
    sharesRows.getOrElse(other, true)
  }
}

private object Heartbeat {
  private val Name = """\d+-(\d{1,9})-(\d{1,9})-.+""".r
  private val Abandoned = 1.hour
  private val FirstPause = 20L
  private val LongestPause = 1000L
}
