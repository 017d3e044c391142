package sluice.internal.api

import com.fasterxml.jackson.databind.ObjectMapper

import sluice.Scorer
import sluice.internal.frame.{Check, Preview, ScoringInput}
import sluice.internal.host.Progress
import sluice.internal.keyed.CacheMethods
import sluice.internal.options.refuse

/** The methods that answer at once, by name and with a text for an answer, as the Python package asks for them. */
private[sluice] object Questions {
  def answer(method: String, input: ScoringInput): String = method match {
    case "check" => Check.report(input)
    case "preview" => Preview.command(input)
    case "forget" => CacheMethods.forget(input).toString
    case "estimate" =>
      val found = CacheMethods.estimate(input)
      new ObjectMapper()
        .createObjectNode()
        .put("rows", found.rows)
        .put("requests", found.requests)
        .put("inputTokens", found.inputTokens)
        .put("outputTokens", found.outputTokens)
        .put("tokens", found.tokens)
        .put("cost", found.cost)
        .put("cachedInputTokens", found.cachedInputTokens)
        .put("reasoningTokens", found.reasoningTokens)
        .toString
    case _ => unknown(method)
  }

  /** Those about a scorer alone, which run no job. */
  def answer(method: String, scorer: Scorer): String = method match {
    case "stats" =>
      val (done, all) = (scorer.stats(), new ObjectMapper().createObjectNode())
      all.put("rows", done.rows).put("cachedRows", done.cachedRows).put("failedRows", done.failedRows)
      val statuses = all.put("requests", done.requests).putObject("statuses")
      done.statuses.toSeq.sorted.foreach { case (status, count) => statuses.put(status.toString, count) }
      all.put("inputTokens", done.inputTokens).put("outputTokens", done.outputTokens).put("cost", done.cost)
      all.put("cachedInputTokens", done.cachedInputTokens).put("reasoningTokens", done.reasoningTokens).toString
    case "progress" => Progress.take(scorer.id, afterJob = false).mkString("\n")
    case "lastProgress" => Progress.take(scorer.id, afterJob = true).mkString("\n")
    case _ => unknown(method)
  }

  private def unknown(method: String) = refuse(
    s"The server's Sluice has no method $method. Use the same version on both sides."
  )
}
