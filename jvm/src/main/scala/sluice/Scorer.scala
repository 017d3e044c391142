package sluice

import sluice.internal.api.{ScoreServiceKeys, TypedRoute}
import sluice.internal.host.{Host, Metric}
import sluice.internal.options.{ServiceUrl, Settings}
import sluice.internal.security.OptionSecrets
import sluice.internal.stream.{OptionTable, SettingsResolver}

/** A model behind HTTP, and how to call it. Immutable and serializable, with nothing to close.
  *
  * {{{
  * val scores: Dataset[Score] = features.mapPartitions(Scorer("http://models:8099/score").score)
  * }}}
  */
@SerialVersionUID(1L)
final class Scorer private (private[sluice] val urls: Vector[String], private[sluice] val chosen: Map[String, String])
    extends Serializable {

  /** A copy with one more option; docs/options.md lists them.
    *
    * @throws java.lang.IllegalArgumentException
    *   if the key is unknown or the value does not fit it
    */
  def option(key: String, value: String): Scorer = new Scorer(urls, chosen + OptionTable.checked(key, value))
  def option(key: String, value: Long): Scorer = option(key, value.toString)
  def option(key: String, value: Double): Scorer = option(key, value.toString)
  def option(key: String, value: Boolean): Scorer = option(key, value.toString)

  /** A copy with all of these options. */
  def options(values: scala.collection.Map[String, String]): Scorer =
    values.foldLeft(this) { case (scorer, (key, value)) => scorer.option(key, value) }

  /** Scores a partition or a plain iterator; any row that cannot be scored throws a [[SluiceException]].
    *
    * The iterators that the function returns are `AutoCloseable`. Closing one early is optional: the end of its task,
    * its exhaustion or garbage collection does the same.
    */
  def score: Iterator[Features] => Iterator[Score] = TypedRoute.score(settings)

  /** Like [[score]], but a bad row gets an error in place of its score, and the others go on. */
  def tryScore: Iterator[Features] => Iterator[ScoreResult] = TypedRoute.tryScore(settings)

  /** What this scorer has done in this application, together with any that has the same URLs and options. */
  def stats(): Stats = {
    val done = Host.current.totals(id).now
    new Stats(
      done(Metric.Rows),
      done(Metric.CachedRows),
      done(Metric.FailedRows),
      done(Metric.Requests),
      done.statuses,
      done(Metric.InputTokens),
      done(Metric.OutputTokens),
      Metric.money(done(Metric.Cost)),
      done(Metric.CachedInputTokens),
      done(Metric.ReasoningTokens)
    )
  }

  private[sluice] def id: String = Settings.scorerId(urls, chosen)

  /** These options over those of the Spark configuration, as it is now. */
  private[sluice] def settings: Settings = SettingsResolver.resolve(urls, chosen)

  override def toString: String =
    (urls.map(ServiceUrl(_).display) ++ OptionTable.shown(chosen)).mkString("Scorer(", ", ", ")")
}

object Scorer {

  /** A scorer for one URL, or for several instances of one model. */
  @scala.annotation.varargs
  def apply(url: String, moreUrls: String*): Scorer =
    new Scorer((url +: moreUrls.toVector).map(ServiceUrl(_).text).distinct, Map.empty)

  /** A value that only an earlier release took is refused when it is used, so that its pipeline still opens. */
  private[sluice] def withSaved(scorer: Scorer, key: String, value: String): Scorer =
    new Scorer(scorer.urls, scorer.chosen + (OptionTable.spelled(key) -> value))

  /** For SQL, the Spark configuration and a command line, which other people can read. */
  private[sluice] def inPublic(urls: Seq[String], options: Seq[(String, String)]): Scorer = {
    for (url <- urls.map(ServiceUrl(_))) OptionSecrets.refuseLiteral(s"The URL $url", url.secrets)
    options.foldLeft(Scorer(urls.head, urls.tail: _*)) { case (scorer, (key, value)) =>
      new Scorer(scorer.urls, scorer.chosen + OptionTable.checkedInPublic(key, value))
    }
  }

  /** A scorer from the akka client's keys: `scoreService.host`, `.port`, `.batchSize`, `.parallelismLevel` and
    * `.batchesRequestCount`. The last three may be absent.
    *
    * @param lookup
    *   gives a key's value, and throws or gives null for a missing key: `config.getString`, `spark.conf.get`,
    *   `properties.getProperty` or a `Map`
    */
  def fromScoreService(lookup: String => String): Scorer = ScoreServiceKeys.scorer(lookup)
}
