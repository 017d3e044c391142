package sluice.internal.cache

import java.nio.charset.StandardCharsets.UTF_8

import scala.util.control.NonFatal

import com.fasterxml.jackson.core.JsonProcessingException
import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{ChecksumException, Path}

import sluice.internal.cache.Disk.fail

/** The folder that the option `cache` names, as the driver finds it. It refuses one that is no cache. */
private[internal] final class CacheFolder(location: String, hadoop: Configuration) {
  import CacheFolder._

  val (disk: Disk, root: Path) =
    try {
      val files = new Path(location).getFileSystem(hadoop)
      new Disk(files) -> files.makeQualified(new Path(location))
    } catch {
      case NonFatal(failure) =>
        val cure = "Write it like /mnt/answers or s3a://bucket/answers, and give Spark that file system's jars."
        fail(s"The cache $location is no folder that Hadoop knows: $failure. $cure", failure)
    }

  private val manifest = new Path(root, Manifest)
  private val entries = disk.list(root)

  /** The names of those with answers. */
  val subfolders: Set[String] = entries.filter(_.isDirectory).map(_.getPath.getName).filter(_.matches(Id)).toSet

  // A rule that deletes old files takes the manifest first.
  private val version = readVersion()
  if (version.isEmpty && entries.map(_.getPath.getName).exists(name => !subfolders(name) && !name.matches(Own)))
    fail(s"$root is not a cache of Sluice's, and is not empty. Name a new folder.")

  /** From now on, an earlier release refuses the folder. It would mix the answers of several accounts. */
  def markAsCurrent(): Unit = if (!version.contains(Version)) {
    if (version.nonEmpty) disk.delete(manifest)
    disk.writeIfMissing(manifest, s"""{"version": $Version}\n""".getBytes(UTF_8))
  }

  private def readVersion(): Option[Int] = {
    val found =
      try disk.read(manifest).map(new ObjectMapper().readTree(_).path("version").asInt)
      catch { case _: JsonProcessingException | _: ChecksumException => Some(0) }
    for (later <- found if later > Version)
      fail(s"The cache $root has format $later, and this Sluice reads up to $Version. Upgrade Sluice.")
    if (found.exists(_ < 1)) fail(s"The manifest $manifest is damaged. Delete it, and any .crc file beside it.")
    found
  }
}

private[cache] object CacheFolder {
  private val Version = 2
  private val Manifest = "_sluice_cache.json"
  private val Id = "[0-9a-f]{16}"
  val Claims = "_scorers"
  val Summary = "_scorer.txt"

  private val Own = s"$Manifest|$Claims|${Disk.UnfinishedPrefix}.*|\\..*\\.crc|\\.DS_Store"
}
