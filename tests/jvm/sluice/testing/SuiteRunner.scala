package sluice.testing

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths}

import org.junit.runner.{Description, JUnitCore, Request => JUnitRequest}
import org.junit.runner.manipulation.Filter
import org.junit.runner.notification.{Failure, RunListener}

/** Runs suites one after another in this JVM, for tests/e2e/test_jvm_suites.py.
  *
  * Arguments: a directory, a text that a test's name must contain, and the suites. Each suite that ends leaves a file of
  * its name in the directory: the number of tests run, then the failures.
  */
object SuiteRunner {
  def main(args: Array[String]): Unit = {
    args.drop(2).foreach { suite =>
      val progress = new Progress
      val junit = new JUnitCore
      junit.addListener(progress)
      val result = junit.run(JUnitRequest.aClass(Class.forName(suite)).filterWith(new NameContains(args(1))))
      Files.write(Paths.get(args(0), suite), s"${result.getRunCount}\n${progress.failures}".getBytes(UTF_8))
    }
    sys.exit(0)
  }

  private class NameContains(text: String) extends Filter {
    def shouldRun(test: Description): Boolean = test.isSuite || test.getDisplayName.contains(text)
    def describe(): String = s"name contains $text"
  }

  private class Progress extends RunListener {
    val failures = new StringBuffer
    @volatile private var started = 0L

    override def testStarted(test: Description): Unit = {
      println(s"[test] ${test.getDisplayName}")
      started = System.nanoTime()
    }
    override def testFinished(test: Description): Unit =
      println(s"[test] took ${(System.nanoTime() - started) / 1000000} ms")
    override def testFailure(failure: Failure): Unit =
      failures.append(s"FAILED ${failure.getTestHeader}\n${failure.getTrimmedTrace}\n")
  }
}
