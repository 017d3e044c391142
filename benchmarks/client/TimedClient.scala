package sluice.benchmarks

import java.nio.file.{Files, Paths}

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import sluice.{Features, Score, SluiceException}
import sluice.internal.api.TypedRoute
import sluice.internal.host.{Metric, Metrics, TunedSetting}

/** Scores for a time instead of a number of rows, and answers with what happened when, as a line of JSON.
  *
  * A line of input holds the seconds, the rows in a step, a file of known rows or `-`, and then a [[Job]], whose rows
  * are the most to score. Input ends, and progress is noted, only at whole steps. A wrong score ends the process.
  */
object TimedClient {
  def main(args: Array[String]): Unit = Runs.answer { line =>
    val fields = line.split("\t", 4)
    val known = if (fields(2) == "-") KnownRows.ofLoadServer else KnownRows.read(fields(2))
    new TimedRun(Job.parse(fields(3)), fields(0).toDouble, fields(1).toLong, known).report()
  }
}

private final class KnownRows(val rows: Array[Features], scores: Array[Float], tolerance: Float) {
  private val byId = new java.util.HashMap(rows.map(_.id).zip(scores).toMap.asJava)

  def check(score: Score): Unit =
    require(math.abs(score.score - byId.get(score.id)) <= tolerance, s"$score should be ${byId.get(score.id)}")
}

private object KnownRows {
  lazy val ofLoadServer: KnownRows = {
    val rows = Array.tabulate(10007)(n => Rows.row(n.toLong))
    new KnownRows(rows, rows.map(Rows.expected(_).score), tolerance = 0)
  }

  /** Each line is a score and then its row's values. A real model's last digits vary with the size of the batch. */
  def read(path: String): KnownRows = {
    val lines = Files.readAllLines(Paths.get(path)).asScala.toArray.map(_.split(' ').map(_.toFloat))
    new KnownRows(
      lines.zipWithIndex.map { case (line, n) => Features(n.toString, line.tail) },
      lines.map(_.head),
      1e-4f
    )
  }
}

private final class TimedRun(job: Job, seconds: Double, step: Long, known: KnownRows) {
  private val start = System.nanoTime()
  private val progress = mutable.Buffer(0.0 -> 0.0)
  private val settings = TunedSetting.all.map(_ => mutable.Buffer.empty[(Double, Double)])
  private val totals = new Array[Long](Metric.all.size)

  private def elapsed = (System.nanoTime() - start) / 1e9

  private object Input extends Iterator[Features] {
    var rows, idSum = 0L
    private var end = step

    def hasNext: Boolean = {
      if (rows == end && rows < job.rows && elapsed < seconds) end += step
      rows < end
    }

    def next(): Features = {
      val row = known.rows((rows % known.rows.length).toInt)
      rows += 1
      idSum += row.id.hashCode
      row
    }
  }

  private object Recorder extends Metrics {
    def add(metric: Metric, amount: Long): Unit = totals(metric.index) += amount
    override def observe(setting: TunedSetting, mean: Double, rows: Long): Unit =
      settings(setting.index) += elapsed -> mean
  }

  def report(): String = {
    val failed =
      try {
        val score = if (job.isSluice) TypedRoute.score(job.scorer.settings, Recorder) else Client.scoreFunction(job)
        consume(score(Input))
        false
      } catch { case failure: SluiceException => failure.printStackTrace(); true }
    def series(points: Iterable[(Double, Double)]) = points.map { case (x, y) => s"[$x, $y]" }.mkString("[", ", ", "]")
    val members = Seq[(String, Any)](
      "failed" -> failed,
      "requests" -> totals(Metric.Requests.index),
      "retries" -> totals(Metric.Retries.index),
      "progress" -> series(progress),
      "batch_sizes" -> series(settings(TunedSetting.BatchSize.index)),
      "concurrencies" -> series(settings(TunedSetting.Concurrency.index))
    )
    members.map { case (name, value) => s""""$name": $value""" }.mkString("{", ", ", "}")
  }

  private def consume(scores: Iterator[Score]): Unit = {
    var rows, idSum = 0L
    var stepEnd = step
    while (scores.hasNext) {
      val score = scores.next()
      known.check(score)
      rows += 1
      idSum += score.id.hashCode
      if (rows == stepEnd) {
        stepEnd += step
        if (elapsed > progress.last._1 + 0.02) progress += elapsed -> rows.toDouble
      }
    }
    if (progress.last._2 < rows) progress += elapsed -> rows.toDouble
    require((rows, idSum) == (Input.rows, Input.idSum), s"$rows scores for ${Input.rows} rows, or for other ids")
  }
}
