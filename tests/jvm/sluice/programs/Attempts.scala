package sluice.programs

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths}

import sluice.{Scorer, SluiceException}

/** Scores one file of rows with many scorers, which thus share the start of a JVM.
  *
  * Arguments: the file, and then for each scorer a name, a URL and `key=value` options, joined by tabs. Each leaves
  * NAME.tsv, as ScoreFile writes it, or else NAME.error.
  */
object Attempts {
  def main(args: Array[String]): Unit = args.drop(1).map(_.split('\t')).foreach { words =>
    val scorer = Scorer(words(1)).options(words.drop(2).map(_.split("=", 2)).map(pair => pair(0) -> pair(1)).toMap)
    try ScoreFile.write(scorer.tryScore(ScoreFile.read(args(0))), s"${words(0)}.tsv")
    catch { case e: SluiceException => Files.write(Paths.get(s"${words(0)}.error"), e.getMessage.getBytes(UTF_8)) }
  }
}
