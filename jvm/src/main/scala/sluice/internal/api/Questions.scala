package sluice.internal.api

import com.fasterxml.jackson.databind.ObjectMapper

import sluice.internal.frame.{Check, Estimator, ScoringInput}
import sluice.internal.options.refuse

/** The methods that answer at once, by name and with a text for an answer, as the Python package asks for them. */
private[sluice] object Questions {
  def answer(method: String, input: ScoringInput): String = method match {
    case "check" => Check.report(input)
    case "estimate" =>
      val found = Estimator.estimate(input)
      new ObjectMapper()
        .createObjectNode()
        .put("rows", found.rows)
        .put("requests", found.requests)
        .put("inputTokens", found.inputTokens)
        .put("outputTokens", found.outputTokens)
        .put("tokens", found.tokens)
        .toString
    case _ => refuse(s"The server's Sluice has no method $method. Use the same version on both sides.")
  }
}
