package sluice.spark

import java.io.{ByteArrayOutputStream, PrintStream}
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

import sluice.internal.job.Job

/** A suite that runs the ready job in this JVM. */
abstract class JobSuite extends FrameSuite {
  protected final class Outcome(val status: Int, val out: String, val err: String) {
    def succeeded(parts: String*)(implicit at: munit.Location): Unit = {
      assertEquals(status, 0, err)
      assertContains(out, parts: _*)
    }

    def failed(parts: String*)(implicit at: munit.Location): Unit = {
      assertNotEquals(status, 0, out)
      assertContains(err, "Error: " +: parts: _*)
      assert(!err.contains("\tat ") && err.length < 1000, err)
    }
  }

  protected def job(words: String*): Outcome = {
    val out, err = new ByteArrayOutputStream
    def printer(bytes: ByteArrayOutputStream) = new PrintStream(bytes, true, "UTF-8")
    new Outcome(
      Job.run(words.toList, _ => spark, printer(out), printer(err)),
      out.toString("UTF-8"),
      err.toString("UTF-8")
    )
  }

  protected def newPath(name: String): String = newDirectory().resolve(name).toString

  protected def file(name: String, text: String): String =
    Files.write(newDirectory().resolve(name), text.getBytes(UTF_8)).toString
}
