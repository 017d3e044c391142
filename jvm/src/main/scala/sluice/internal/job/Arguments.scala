package sluice.internal.job

import java.util.Locale

import sluice.Scorer
import sluice.internal.job.Flags.misused
import sluice.sql.Scoring

/** @param output
  *   none for `--check`
  */
private[sluice] final case class Arguments(
    scorer: Scorer,
    input: Location,
    output: Option[Location],
    features: Option[Vector[String]],
    featureTypes: Map[String, String],
    outputCol: String,
    overwrite: Boolean,
    verbose: Boolean
)

private[job] object Arguments {
  private val Ending = """(?i).*\.(parquet|csv|json|jsonl|orc)(\.gz)?/*""".r

  def apply(flags: Flags): Arguments = {
    val input = location(flags, "input", "--read-option")
    val featureTypes = flags.pairs("--feature-type").map { case (name, dataType) => name -> lower(dataType) }.toMap
    if (!featureTypes.values.forall(Set("string", "double")))
      misused("--feature-type takes NAME=string or NAME=double.")
    if (!input.is("csv") && !featureTypes.values.forall(_ == "string" && input.is("json")))
      misused("--feature-type is for CSV and, as NAME=string, for JSON. Other inputs have their own types.")
    Arguments(
      scorer(flags),
      input,
      if (flags.has("--check")) None else Some(location(flags, "output", "--write-option")),
      flags.one("--features").map(_.split(',').map(_.trim).filter(_.nonEmpty).toVector),
      featureTypes,
      flags.one("--output-col").getOrElse(Scoring.DefaultOutputCol),
      flags.has("--overwrite"),
      flags.has("--verbose")
    )
  }

  /** The one way in for `--url` and `--option`, whose values the process list and the Spark UI show to others. */
  private def scorer(flags: Flags): Scorer = {
    val urls = flags.all("--url")
    if (urls.isEmpty) misused("--url is missing.")
    try Scorer.inPublic(urls, flags.pairs("--option"))
    catch { case refused: IllegalArgumentException => misused(refused.getMessage) }
  }

  private def location(flags: Flags, side: String, optionFlag: String): Location = {
    val allOptions = flags.pairs(optionFlag).map { case (key, value) => lower(key) -> value }.toMap
    val path = flags.one(s"--$side").orElse(allOptions.get("path"))
    val options = allOptions - "path"
    val table = flags.one(s"--$side-table")
    val format = flags.one(s"--$side-format").map(name => if (name.contains('.')) name else sourceOf(name))
    (path, table) match {
      case (Some(_), Some(_)) => misused(s"Give either --$side or --$side-table.")
      case (None, None) if format.isEmpty => misused(s"--$side is missing.")
      case (Some(text), _) if format.isEmpty =>
        text match {
          case Ending(ending, gzip) =>
            Location(
              path,
              None,
              Some(sourceOf(ending)),
              Option(gzip).map(_ => "compression" -> "gzip").toMap ++ options
            )
          case _ =>
            misused(
              s"'$text' does not end in .parquet, .csv, .json, .jsonl or .orc. Name its format with --$side-format."
            )
        }
      case _ => Location(path, table, format, options)
    }
  }

  private def sourceOf(name: String) = if (lower(name) == "jsonl") "json" else lower(name)
  private def lower(text: String) = text.trim.toLowerCase(Locale.ROOT)
}
