package sluice.internal.api

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import org.apache.spark.ml.param.Param
import org.apache.spark.ml.util.Identifiable

import sluice.Scorer
import sluice.internal.host.Log
import sluice.internal.options.{SecretText, ServiceUrl}
import sluice.internal.security.OptionSecrets

/** A scorer as a pipeline stores it. Every later release must read what this one writes. */
private[sluice] final class ScorerParam(stage: Identifiable, name: String, doc: String)
    extends Param[Scorer](stage, name, doc) {

  /** The one place where a scorer's URLs and options are written to storage. */
  override def jsonEncode(scorer: Scorer): String = {
    val saved = new ObjectMapper().createObjectNode().put("version", ScorerParam.Version)
    val (urls, options) = (saved.putArray("urls"), saved.putObject("options"))
    scorer.urls.map(ServiceUrl(_)).foreach(url => urls.add(stored(s"The URL $url", url.secrets)))
    for ((key, value) <- scorer.chosen.toSeq.sorted)
      options.put(key, stored(s"The option $key", OptionSecrets.in(key, value)))
    saved.toString
  }

  // Failing here would lose the pipeline that is being overwritten, which Spark has deleted by now.
  private def stored(subject: String, text: SecretText): String = {
    if (text.literals.nonEmpty)
      Log.warn(
        s"$subject holds a credential, and is not saved whole, so the loaded stage will need setScorer. To save it, " +
          "write {env:NAME} or {file:PATH} in the credential's place."
      )
    text.saved
  }

  override def jsonDecode(json: String): Scorer = {
    val saved = new ObjectMapper().readTree(json)
    val version = saved.path("version").asInt
    if (version < 1 || version > ScorerParam.Version)
      throw new IllegalArgumentException(
        s"This pipeline's scorer was saved in format $version, and this Sluice reads up to ${ScorerParam.Version}. Upgrade Sluice."
      )
    ScorerParam.read(saved)(Scorer.withSaved)
  }
}

private[api] object ScorerParam {
  // Format 2 adds references, and the mark of a secret that was left out. A reader of format 1 would send them as words.
  private val Version = 2

  /** From the members `urls` and `options`. */
  def read(saved: JsonNode)(withOption: (Scorer, String, String) => Scorer): Scorer = {
    val urls = (0 until saved.path("urls").size).map(saved.path("urls").get(_).asText)
    var scorer = Scorer(urls.headOption.orNull, urls.drop(1): _*)
    saved.path("options").fieldNames.forEachRemaining { key =>
      scorer = withOption(scorer, key, saved.path("options").get(key).asText)
    }
    scorer
  }
}
