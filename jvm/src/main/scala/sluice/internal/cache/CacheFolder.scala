package sluice.internal.cache

import java.io.{FileNotFoundException, IOException}
import java.nio.charset.StandardCharsets.UTF_8
import java.util.UUID

import scala.util.Try
import scala.util.control.NonFatal

import com.fasterxml.jackson.core.JsonProcessingException
import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{ChecksumException, FSError, FileStatus, FileSystem, Path}

import sluice.SluiceException
import sluice.internal.frame.FrameSpec

/** The folder that the option `cache` names. It has a manifest, and a folder for each definition. */
private[cache] object CacheFolder {
  private val Version = 1
  private val Manifest = "_sluice_cache.json"
  val Summary = "_scorer.txt"

  /** Spark, Hive and their kin pass over such a name, so nobody reads a file that is half written. */
  val UnfinishedPrefix = "_unfinished-"

  private val Incidental = s"$UnfinishedPrefix.*|\\..*\\.crc|\\.DS_Store"

  /** On the driver, before any row is sent. Gives the folder of the spec's answers, once it has written there. */
  def prepare(location: String, spec: FrameSpec, hadoop: Configuration): Path = writing(location) {
    val (files, root) = resolve(location, hadoop)
    val found = list(files, root).map(_.getPath.getName)
    if (found.contains(Manifest)) checkVersion(files, root)
    else if (found.exists(name => !name.matches(Incidental)))
      fail(s"$root is not a cache of Sluice's, and is not empty. Name a new folder.")
    else publish(files, new Path(root, Manifest), s"""{"version": $Version}\n""")
    val own = new Path(root, Definition.digest(spec).take(8).map(byte => f"$byte%02x").mkString)
    publish(files, new Path(own, Summary), Definition.summary(spec))
    own
  }

  def list(files: FileSystem, folder: Path): Seq[FileStatus] =
    try files.listStatus(folder).toSeq
    catch { case _: FileNotFoundException => Nil }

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

  private def resolve(location: String, hadoop: Configuration): (FileSystem, Path) =
    try {
      val files = new Path(location).getFileSystem(hadoop)
      files -> files.makeQualified(new Path(location))
    } catch {
      case NonFatal(failure) =>
        val cure = "Write it like /mnt/answers or s3a://bucket/answers, and give Spark that file system's jars."
        fail(s"The cache $location is no folder that Hadoop knows: $failure. $cure", failure)
    }

  private def checkVersion(files: FileSystem, root: Path): Unit = {
    val stream: java.io.InputStream = files.open(new Path(root, Manifest))
    val version =
      try new ObjectMapper().readTree(stream).path("version").asInt
      catch { case _: JsonProcessingException | _: ChecksumException => 0 }
      finally stream.close()
    if (version > Version) fail(s"The cache $root has format $version, and this Sluice reads $Version. Upgrade Sluice.")
    if (version < 1)
      fail(
        s"""The manifest $root/$Manifest is damaged. Write {"version": $Version} into it, and delete any .crc file beside it."""
      )
  }

  /** It writes even where the file exists, which shows that the disk takes more. Applications may race to do so. */
  private def publish(files: FileSystem, path: Path, text: String): Unit = {
    val unfinished = unfinishedIn(path.getParent)
    try {
      val out = files.create(unfinished)
      try out.write(text.getBytes(UTF_8))
      finally out.close()
      if (!files.exists(path) && !Try(files.rename(unfinished, path)).getOrElse(false) && !files.exists(path))
        throw new IOException(s"$unfinished could not be renamed")
    } finally Try(files.delete(unfinished, false))
  }
}
