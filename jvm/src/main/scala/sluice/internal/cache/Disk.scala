package sluice.internal.cache

import java.io.{FileNotFoundException, FileOutputStream, IOException, OutputStream}
import java.util.UUID

import scala.util.Try

import org.apache.commons.io.IOUtils
import org.apache.hadoop.fs.{FSError, FileStatus, FileSystem, LocalFileSystem, Path}

import sluice.SluiceException

/** A file system on which others may delete any file at any time. */
private[internal] final class Disk(val files: FileSystem) {
  def list(folder: Path): Seq[FileStatus] =
    try files.listStatus(folder).toSeq
    catch { case _: FileNotFoundException => Nil }

  def read(path: Path): Option[Array[Byte]] =
    try {
      val in = files.open(path)
      try Some(IOUtils.toByteArray(in))
      finally in.close()
    } catch { case _: FileNotFoundException => None }

  def create(path: Path): OutputStream = files match {
    // Without its native library, Hadoop starts two processes for each local file, which a micro-batch cannot afford.
    case local: LocalFileSystem =>
      val file = local.pathToFile(path)
      file.getParentFile.mkdirs()
      new FileOutputStream(file)
    case _ => files.create(path)
  }

  /** In place, so a reader may see a part of it. */
  def write(path: Path, bytes: Array[Byte]): Unit = {
    val out = create(path)
    try out.write(bytes)
    finally out.close()
  }

  /** Whole or not at all. Applications may race to do so. */
  def writeIfMissing(path: Path, bytes: Array[Byte]): Unit = if (!files.exists(path)) {
    val unfinished = Disk.unfinishedIn(path.getParent)
    try {
      write(unfinished, bytes)
      if (!Try(files.rename(unfinished, path)).getOrElse(false) && !files.exists(path))
        throw new IOException(s"$unfinished could not be renamed")
    } finally discard(unfinished)
  }

  def delete(path: Path): Unit =
    if (!files.delete(path, false) && files.exists(path)) throw new IOException(s"$path could not be deleted")

  /** For what does no harm if it stays. */
  def discard(path: Path): Unit = { Try(files.delete(path, true)); () }
}

private[internal] object Disk {

  /** Spark, Hive and their kin pass over such a name, so nobody reads a file that is half written. */
  val UnfinishedPrefix = "_unfinished-"

  def unfinishedIn(folder: Path): Path = new Path(folder, UnfinishedPrefix + UUID.randomUUID)

  def writing[T](location: Any)(work: => T): T =
    try work
    catch {
      case failure @ (_: IOException | _: FSError) =>
        fail(
          s"The cache $location cannot be written: $failure. Give it room and the right to write, or name another folder.",
          failure
        )
    }

  def fail(message: String, cause: Throwable = null): Nothing = throw new SluiceException("cache", None, message, cause)
}
