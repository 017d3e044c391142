package sluice.internal.job

import scala.annotation.tailrec

/** A mistake in the command line itself. */
private[job] final class UsageException(message: String) extends IllegalArgumentException(message)

/** The flags that a command line gave, each with its values. */
private[job] final class Flags private (values: Vector[(String, String)]) {
  def all(name: String): Vector[String] = values.collect { case (`name`, value) => value }
  def has(name: String): Boolean = all(name).nonEmpty

  def one(name: String): Option[String] =
    if (all(name).size > 1) Flags.misused(s"$name is given twice.") else all(name).headOption

  def pairs(name: String): Vector[(String, String)] = all(name).map { pair =>
    val (key, value) = pair.span(_ != '=')
    if (key.trim.isEmpty || value.isEmpty) Flags.misused(s"$name takes ${Flags.find(name).get.value}.")
    key.trim -> value.drop(1)
  }
}

private[job] object Flags {
  private final case class Flag(name: String, value: String, help: String)

  private val table = Vector(
    Flag("--url", "URL", "The model. Repeat it for several instances of one model."),
    Flag("--input", "PATH", "A .parquet, .csv, .json, .jsonl or .orc file, directory or pattern."),
    Flag("--output", "PATH", "A new directory, with one of the same endings."),
    Flag("--features", "A,B,C", "The model's inputs, in its order. Default: a column 'features' or 'vector'."),
    Flag("--output-col", "NAME", "The new column. Default: score."),
    Flag("--option", "KEY=VALUE", "A scoring option, such as protocol=mlflow or onError=keep. Repeatable."),
    Flag("--check", "", "Score a few rows and describe the model. Needs no output, and writes none."),
    Flag("--overwrite", "", "Replace an output that exists."),
    Flag("--feature-type", "NAME=TYPE", "Read a CSV feature as string or double, or a JSON one as string. Repeatable."),
    Flag("--input-format", "FORMAT", "Any Spark source, in place of the path's ending."),
    Flag("--input-table", "NAME", "A catalog table, in place of --input."),
    Flag("--read-option", "KEY=VALUE", "An option of Spark's reader. Repeatable."),
    Flag("--output-format", "FORMAT", "Any Spark source, in place of the path's ending."),
    Flag("--output-table", "NAME", "A catalog table, in place of --output."),
    Flag("--write-option", "KEY=VALUE", "An option of Spark's writer. Repeatable."),
    Flag("--verbose", "", "Show Spark's log and stack traces."),
    Flag("--help", "", "Show this text.")
  )

  val help: String =
    "Scores every row of a table against a model behind HTTP, and writes the table with one more column.\n\n" +
      "  spark-submit sluice.jar --url URL --input PATH --output PATH [--features A,B,C] [FLAGS]\n\n" +
      table.map(flag => s"  ${s"${flag.name} ${flag.value}".padTo(26, ' ')}${flag.help}").mkString("\n")

  def misused(message: String): Nothing = throw new UsageException(message)

  def parse(words: List[String]): Flags = new Flags(read(words, Vector.empty))

  private def find(name: String) = table.find(_.name == name)

  // A stray word is not quoted, since it may be part of a credential.
  @tailrec private def read(words: List[String], found: Vector[(String, String)]): Vector[(String, String)] =
    words match {
      case Nil => found
      case word :: _ if !word.startsWith("-") =>
        val place = found.lastOption.fold("before the first flag")(last => s"after ${last._1}")
        misused(s"There is a stray word $place. Put quotes around a value with spaces.")
      case word :: rest =>
        val (name, attached) = word.span(_ != '=')
        val flag = find(name).getOrElse(misused(s"There is no flag $name."))
        (flag.value, attached, rest) match {
          case ("", "", _) => read(rest, found :+ (name -> ""))
          case ("", _, _) => misused(s"$name takes no value.")
          case _ if attached.length > 1 => read(rest, found :+ (name -> attached.drop(1)))
          case (_, "", value :: later) if value.nonEmpty && !value.startsWith("--") =>
            read(later, found :+ (name -> value))
          case _ => misused(s"$name needs a value: $name ${flag.value}.")
        }
    }
}
