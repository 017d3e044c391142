package sluice.internal.api

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.sql.SparkSession

import sluice.Scorer
import sluice.internal.batch.ScorerBatches
import sluice.internal.frame.{Check, Preview, ScoringInput}
import sluice.internal.host.Progress
import sluice.internal.keyed.CacheMethods
import sluice.internal.options.{refuse, Settings}
import sluice.internal.stream.SettingsResolver

/** The methods that answer at once, by name and with a text for an answer, as the Python package asks for them. */
private[sluice] object Questions {
  def answer(method: String, input: ScoringInput): String = method match {
    case "check" => Check.report(input)
    case "preview" => Preview.command(input)
    case "forget" => CacheMethods.forget(input).toString
    case "submit" => CacheMethods.submit(input).toString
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
    case _ => aboutBatches(method, input.spec.settings, input.rows.sparkSession)
  }

  /** Those about a scorer alone. */
  def answer(method: String, scorer: Scorer, session: SparkSession): String = method match {
    case "stats" =>
      val (done, all) = (scorer.stats(), new ObjectMapper().createObjectNode())
      all.put("rows", done.rows).put("cachedRows", done.cachedRows).put("failedRows", done.failedRows)
      val statuses = all.put("requests", done.requests).putObject("statuses")
      done.statuses.toSeq.sorted.foreach { case (status, count) => statuses.put(status.toString, count) }
      all.put("inputTokens", done.inputTokens).put("outputTokens", done.outputTokens).put("cost", done.cost)
      all.put("cachedInputTokens", done.cachedInputTokens).put("reasoningTokens", done.reasoningTokens).toString
    case "progress" => Progress.take(scorer.id, afterJob = false).mkString("\n")
    case "lastProgress" => Progress.take(scorer.id, afterJob = true).mkString("\n")
    case _ => aboutBatches(method, batchSettings(scorer, session), session)
  }

  /** Only a language model has batches, so its URL is read as for a text feature. */
  def batchSettings(scorer: Scorer, session: SparkSession): Settings = {
    FrameRoute.refuseConnectClient(session)
    SettingsResolver.resolve(scorer.urls, scorer.chosen, session.conf.getAll, hasText = true)
  }

  private def aboutBatches(method: String, settings: => Settings, session: SparkSession): String = method match {
    case "cancelBatches" => ScorerBatches.cancel(settings, session).toString
    case "batches" =>
      val all = new ObjectMapper().createArrayNode()
      for (batch <- ScorerBatches.list(settings, session)) {
        val one = all.addObject().put("id", batch.id).put("status", batch.status).put("hasEnded", batch.hasEnded)
        one.put("rows", batch.rows).put("finishedRows", batch.finishedRows)
        one.put("submittedAt", batch.submittedAt.toString).put("folder", batch.folder)
      }
      all.toString
    case _ => unknown(method)
  }

  private def unknown(method: String) = refuse(
    s"The server's Sluice has no method $method. Use the same version on both sides."
  )
}
