package sluice.programs

import java.io.File
import java.lang.management.ManagementFactory
import java.nio.file.{Files, Paths}

import org.apache.spark.{SparkContext, TaskContext}

import sluice.Scorer

/** Scores one file in several jobs of two tasks, while tests/e2e/test_fleet.py kills servers and executors.
  *
  * Arguments: a directory, the rows' file, the jobs' names between commas, and the URLs. Each attempt at a task leaves
  * JOB.task-PARTITION-ATTEMPT there, holding its process id. A job crawls while JOB.slow exists, and leaves JOB.tsv.
  */
object FleetJob {
  private val BatchSize = 50

  def main(args: Array[String]): Unit = {
    val (directory, path) = (args(0), args(1))
    val spark = new SparkContext()
    val scorer = Scorer(args(3), args.drop(4).toSeq: _*).option("batchSize", BatchSize.toLong).option("concurrency", 4)
    val half = ScoreFile.read(path).size / 2
    args(2).split(',').foreach { job =>
      val rows = spark.parallelize(0 to 1, 2).flatMap { part =>
        val pid = ManagementFactory.getRuntimeMXBean.getName.takeWhile(_ != '@')
        Files.write(Paths.get(directory, s"$job.task-$part-${TaskContext.get().attemptNumber()}"), pid.getBytes)
        ScoreFile.read(path).slice(part * half, (part + 1) * half).map { row =>
          if (row.id.toInt % BatchSize == 0 && new File(directory, s"$job.slow").exists) Thread.sleep(100)
          row
        }
      }
      ScoreFile.write(rows.mapPartitions(scorer.tryScore).collect().iterator, s"$directory/$job.tsv")
    }
    spark.stop()
  }
}
