package sluice.core

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

import sluice.internal.protocol.Protocols

/** Reads the sources, since scalac allows any cycle among packages. */
class PackagesSuite extends munit.FunSuite {

  /** Each may use only those before it. */
  private val Order =
    "text host options engine columns protocol security lease stream provider frame rows routing cache batch keyed plan call api job"
      .split(' ')

  /** All may use these, which use no package in turn. */
  private val Leaves =
    Set(
      "wire",
      "Native",
      "DriverRpc",
      "CachedNumbers",
      "Accumulation",
      "Placeholder",
      "Batch",
      "Estimate",
      "SluiceException",
      "Features",
      "Score",
      "ScoreError",
      "ScoreResult"
    )

  /** The public classes that are built on `api`, and count as part of it. */
  private val Facade = Set("Scorer", "sql", "ml")

  private val Reference = """(?<![\w."`-])sluice\.(?:internal\.)?(\{[^}]*\}|\w+)""".r

  private def children(folder: File): Seq[File] = Option(folder.listFiles).toSeq.flatMap(_.toSeq)
  private def sources(folder: File): Seq[File] = children(folder).flatMap(f => if (f.isFile) Seq(f) else sources(f))
  private def read(file: File) = new String(Files.readAllBytes(file.toPath), UTF_8)

  private val main = new File(sys.props.getOrElse("sluice.checkout", "."), "jvm/src/main")
  private val (packages, looseFiles) =
    children(main).flatMap(root => children(new File(root, "sluice/internal"))).partition(_.isDirectory)

  private def forbidden(own: String, source: String): Seq[String] = {
    val allowed = Order.take(Order.indexOf(own) + 1).toSet ++ Leaves
    val body = if (source.contains("\npackage object ")) source.stripPrefix("package sluice.internal") else source
    val code = body.replaceAll("""(?m)"(?:[^"\\\n]|\\.)*+"|^\s*(?:/?\*|//).*""", "")
    val names = Reference.findAllMatchIn(code).flatMap(_.group(1).split(',')).flatMap("\\w+".r.findFirstIn(_))
    names.filterNot(name => allowed(if (Facade(name)) "api" else name)).toList
  }

  test("every package has its place in the order") {
    assertEquals(packages.map(_.getName).toSet, Order.toSet)
    // Native code finds one of these by name, and Scala cannot write the others.
    assertEquals(
      looseFiles.map(_.getName).toSet,
      Set("Native.java", "DriverRpc.java", "CachedNumbers.java", "Accumulation.java", "Placeholder.java")
    )
  }

  test("no package has more than 25 files") {
    assertEquals(packages.filter(children(_).size > 25).toList, Nil)
  }

  test("a package uses only those before it") {
    for (folder <- packages; file <- sources(folder))
      assertEquals(forbidden(folder.getName, read(file)), Nil, s"$file uses what comes after its package")
  }

  test("a use of a later package is found, however it is written") {
    assertEquals(forbidden("host", "import sluice.internal.stream.Pump"), Seq("stream"))
    assertEquals(forbidden("host", "import sluice.internal.{wire, job => j}"), Seq("job"))
    assertEquals(forbidden("host", "import sluice.internal._"), Seq("_"))
    assertEquals(forbidden("frame", "def of(scorer: sluice.Scorer)"), Seq("Scorer"))
  }

  test("only the descriptors tell protocols apart, and they name no Spark class") {
    val names = Protocols.all.map(_.getClass.getSimpleName.stripSuffix("$"))
    for (folder <- packages; file <- sources(folder)) {
      val unwanted = if (folder.getName == "protocol") Seq("org.apache.spark") else names
      assertEquals(unwanted.filter(read(file).contains(_)).toList, Nil, file)
    }
  }
}
