package sluice.internal.engine

import java.io.{File, FileOutputStream, IOException}
import java.nio.file.Files

import sluice.SluiceException

/** Extracts the native library from the jar and loads it. */
private[internal] object Library {
  private val FileName = "libsluice.so"

  /** @return why it could not be loaded */
  def load(): Option[SluiceException] = {
    val architecture = System.getProperty("os.arch").replace("amd64", "x86_64").replace("arm64", "aarch64")
    val platform = s"${System.getProperty("os.name").toLowerCase(java.util.Locale.ROOT)}-$architecture"
    val resource = s"/sluice/native/$platform/$FileName"
    if (getClass.getResource(resource) == null)
      Some(failure(s"This jar has no native library for $platform. Score rows on Linux x86-64 executors.", null))
    else {
      val directories = Seq("sluice.tmpdir", "java.io.tmpdir", "user.dir").flatMap(sys.props.get).distinct
      val failed = directories.iterator.map(at => at -> loadFrom(at, resource)).takeWhile(_._2.isDefined).toVector
      if (failed.size < directories.size) None
      else {
        val attempts = failed.map { case (at, cause) => s"\n  in $at: ${cause.mkString}" }.mkString
        val cure = "Set the system property sluice.tmpdir to a writable directory that is not mounted noexec."
        Some(failure(s"Sluice could not load its native library.$attempts\n$cure", failed.head._2.orNull))
      }
    }
  }

  private def failure(message: String, cause: Throwable) = new SluiceException("load", None, message, cause)

  // A unique name lets executors share a host, and class loaders a process.
  private def loadFrom(directory: String, resource: String): Option[Throwable] =
    try {
      val folder = Files.createTempDirectory(new File(directory).toPath, "sluice").toFile
      val file = new File(folder, FileName)
      try {
        copy(resource, file)
        System.load(file.getAbsolutePath)
        None
      } finally Seq(file, folder).foreach(_.delete())
    } catch { case e @ (_: IOException | _: UnsatisfiedLinkError | _: SecurityException) => Some(e) }

  // Not Files.copy: its channel closes when the task is killed, and that would look like a lasting failure.
  private def copy(resource: String, file: File): Unit = {
    val in = getClass.getResourceAsStream(resource)
    try {
      val out = new FileOutputStream(file)
      val chunk = new Array[Byte](1 << 16)
      try Iterator.continually(in.read(chunk)).takeWhile(_ >= 0).foreach(out.write(chunk, 0, _))
      finally out.close()
    } finally in.close()
  }
}
