import sbt._
import scala.sys.process.Process

/** The build steps that call the native toolchain. */
object Native {

  /** Generates the Java side of the FlatBuffers contract, unless the schema is unchanged. */
  def generateWire(schema: File, output: File, cache: File, log: Logger): Seq[File] = {
    val generate = FileFunction.cached(cache, FilesInfo.hash) { _ =>
      IO.delete(output)
      run(schema, log, "flatc", "--java", "--gen-all", "--gen-object-api", "-o", output.getPath, "sluice.fbs")
      (output ** "*.java").get.toSet
    }
    generate((schema * "*.fbs").get.toSet).toSeq
  }

  /** Builds the library and returns a stripped copy. */
  def buildLibrary(root: File, log: Logger): File = {
    val built = root / "build" / "release" / "libsluice.so"
    val stripped = root / "build" / "jvm" / "libsluice.so"
    if (!(root / "build" / "release" / "build.ninja").exists) run(root, log, "cmake", "--preset", "release")
    run(root, log, "cmake", "--build", "--preset", "release", "--target", "sluice")
    IO.createDirectory(stripped.getParentFile)
    run(root, log, "x86_64-conda-linux-gnu-strip", "--preserve-dates", "-o", stripped.getPath, built.getPath)
    stripped
  }

  private def run(directory: File, log: Logger, command: String*): Unit =
    if (Process(command, directory).!(log) != 0) throw new MessageOnlyException(s"Failed: ${command.mkString(" ")}")
}
