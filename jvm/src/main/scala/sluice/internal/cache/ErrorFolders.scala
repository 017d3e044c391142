package sluice.internal.cache

import java.util.UUID

import scala.concurrent.duration._
import scala.util.Try

import org.apache.hadoop.fs.Path

import sluice.internal.frame.FrameId

/** Where each DataFrame keeps its errors, until its application ends. */
private[cache] final class ErrorFolders(disk: Disk, answers: Path) {
  private val root = new Path(answers, "_errors")

  def of(frame: FrameId): Path = {
    val application = new Path(root, ErrorFolders.Application)
    // Hadoop takes only a path that exists. A folder that is read-only can still give its answers.
    Try(
      disk.files.deleteOnExit(application) || (disk.files.mkdirs(application) && disk.files.deleteOnExit(application))
    )
    new Path(application, frame.name)
  }

  def all: Seq[Path] = disk.list(root).flatMap(application => disk.list(application.getPath)).map(_.getPath)

  /** An application that is killed leaves its errors behind. */
  def deleteOld(): Unit = for (frame <- all; start <- Try(frame.getName.takeWhile(_.isDigit).toLong))
    if (System.currentTimeMillis - start > ErrorFolders.Life.toMillis) disk.discard(frame)
}

private object ErrorFolders {
  private val Application = UUID.randomUUID.toString
  private val Life = 7.days
}
