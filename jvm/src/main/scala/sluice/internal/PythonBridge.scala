package sluice.internal

import java.util.{List => JavaList, Map => JavaMap}

import sluice.{Scorer, SluiceException}

/** What the Python package needs beyond the public API, in types that Py4J converts. */
object PythonBridge {
  def scorer(urls: JavaList[String]): Scorer = {
    val all = urls.toArray(Array.empty[String]).toVector
    Scorer(all.head, all.tail: _*)
  }

  // Py4J chooses among overloads by their arguments, and would take a null for any of them.
  def withOption(scorer: Scorer, key: String, value: String): Scorer = scorer.option(key, value)

  def urls(scorer: Scorer): JavaList[String] = java.util.Arrays.asList(scorer.urls: _*)

  def options(scorer: Scorer): JavaMap[String, String] = {
    val options = new java.util.TreeMap[String, String]
    scorer.chosen.foreach { case (key, value) => options.put(key, value) }
    options
  }

  /** Null unless Sluice is what made a job fail. */
  def causeOf(failure: Throwable): SluiceException =
    Iterator
      .iterate(failure)(_.getCause)
      .takeWhile(_ != null)
      .take(32)
      .collectFirst { case e: SluiceException => e }
      .orNull

  /** 0 for none. */
  def statusOf(failure: SluiceException): Int = failure.status.getOrElse(0)
}
