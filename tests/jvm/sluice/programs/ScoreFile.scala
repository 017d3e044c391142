package sluice.programs

import java.io.{PrintWriter, RandomAccessFile}
import java.nio.ByteOrder
import java.nio.channels.FileChannel.MapMode

import sluice.{Features, ScoreResult, Scorer}

/** Scores a file of rows without Spark. Arguments: the file, a URL, and `key=value` for each option. */
object ScoreFile {
  private val Width = 30

  def main(args: Array[String]): Unit = {
    val scorer = Scorer(args(1)).options(args.drop(2).map(_.split("=", 2)).map(pair => pair(0) -> pair(1)).toMap)
    write(scorer.tryScore(read(args(0))), "results.tsv")
  }

  /** The file holds little-endian float32 values, and a row's id is its number. */
  def read(path: String): Iterator[Features] = {
    val file = new RandomAccessFile(path, "r")
    val floats =
      try file.getChannel.map(MapMode.READ_ONLY, 0, file.length).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer
      finally file.close()
    Iterator.tabulate(floats.remaining / Width)(n => Features(n.toString, Array.fill(Width)(floats.get())))
  }

  def write(results: Iterator[ScoreResult], path: String): Unit = {
    val out = new PrintWriter(path, "UTF-8")
    try
      results.foreach { result =>
        val error = result.error.map(_.message.replaceAll("\\s", " "))
        out.println(s"${result.id}\t${result.score.getOrElse(Float.NaN)}\t${error.getOrElse("")}")
      }
    finally out.close()
  }
}
