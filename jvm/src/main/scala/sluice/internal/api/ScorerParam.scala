package sluice.internal.api

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import org.apache.spark.ml.param.Param
import org.apache.spark.ml.util.Identifiable

import sluice.Scorer
import sluice.internal.host.Log
import sluice.internal.stream.OptionTable

/** A scorer as a pipeline stores it. Every later release must read what this one writes. */
private[sluice] final class ScorerParam(stage: Identifiable, name: String, doc: String)
    extends Param[Scorer](stage, name, doc) {

  /** The one place where a scorer's URLs and options are written to storage. */
  override def jsonEncode(scorer: Scorer): String = {
    val saved = new ObjectMapper().createObjectNode().put("version", ScorerParam.Version)
    val (urls, options) = (saved.putArray("urls"), saved.putObject("options"))
    scorer.urls.foreach(url => urls.add(url))
    scorer.chosen.toSeq.sorted.foreach {
      // Failing here would lose the pipeline that is being overwritten, which Spark has deleted by now.
      case (key, value) if OptionTable.isLiteralCredential(key, value) =>
        Log.warn(s"The option $key holds a credential, and is not saved. To save it, write env:NAME or file:PATH.")
      case (key, value) => options.put(key, value)
    }
    saved.toString
  }

  override def jsonDecode(json: String): Scorer = {
    val saved = new ObjectMapper().readTree(json)
    val version = saved.path("version").asInt
    if (version != ScorerParam.Version)
      throw new IllegalArgumentException(
        s"This pipeline's scorer was saved in format $version, and this Sluice reads ${ScorerParam.Version}. Upgrade Sluice."
      )
    ScorerParam.read(saved)
  }
}

private[api] object ScorerParam {
  private val Version = 1

  /** From the members `urls` and `options`. */
  def read(saved: JsonNode): Scorer = {
    val urls = (0 until saved.path("urls").size).map(saved.path("urls").get(_).asText)
    var scorer = Scorer(urls.headOption.orNull, urls.drop(1): _*)
    saved.path("options").fieldNames.forEachRemaining { key =>
      scorer = scorer.option(key, saved.path("options").get(key).asText)
    }
    scorer
  }
}
