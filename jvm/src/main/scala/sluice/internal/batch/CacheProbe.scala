package sluice.internal.batch

import java.util.UUID

import sluice.SluiceException
import sluice.internal.frame.FrameSpec
import sluice.internal.host.{Log, Metric, Metrics}
import sluice.internal.options.PriceOptions
import sluice.internal.protocol.{BatchRoute, ChatProtocol, SharedOptions}
import sluice.internal.provider.{Provider, ProviderClient, RawJson}
import sluice.internal.provider.ProviderClient.{JsonType, Request}
import sluice.internal.stream.LineForm

/** Learns whether one of OpenAI's models bills writes to its prompt cache. Those that do need marks, and the others refuse
  * them. A stream learns that from its first reply, which a batch cannot wait for. So this sends one ordinary request. It
  * holds no row, which a kill could otherwise have paid for twice.
  */
private[batch] final class CacheProbe(spec: FrameSpec, client: ProviderClient, purse: Purse, metrics: Metrics) {
  import spec.settings

  // A provider caches 1,024 tokens at least, and so many such prompts save what the probe costs.
  private val ProbeWords = 1200
  private val MostAnswerTokens = 64
  private val FewestBytes = 2048
  private val FewestPrompts = 16
  private val Sampled = 256

  /** @param needed
    *   what the budget must still hold for the rows
    */
  def billsWrites(missing: MissingRows, needed: Amount): Boolean = Provider.routeOf(settings) match {
    case BatchRoute.Files(path, Some(request)) if settings(ChatProtocol.promptCache) == "auto" =>
      val long = missing.read(Seq(Span.All)) { rows =>
        Lines.write(spec, LineForm(), rows.take(Sampled))(_.count(_.body.length >= FewestBytes))
      }
      long >= FewestPrompts && ask(path, request, needed)
    case _ => false
  }

  private def ask(path: String, request: (String, Int) => String, needed: Amount): Boolean = {
    // A text that is in the cache already would not be written.
    val name = UUID.randomUUID.toString
    val model = RawJson.newObject.put("model", settings(SharedOptions.model)).toString.init
    val body = s"$model,${request(name + " a" * ProbeWords + " Say OK.", MostAnswerTokens)}}"
    try {
      val most = priced(0, body.length.toLong, MostAnswerTokens.toLong)
      purse.check(needed + most)
      purse.reserve(name, most)
      val usage =
        try client.json(Request("POST", path, headers = Seq(JsonType), body = body))("usage")
        finally purse.bill(name, Amount(requests = 1))
      def count(names: String*) = names.map(usage(_).number).max
      val (input, output) = (count("prompt_tokens", "input_tokens"), count("completion_tokens", "output_tokens"))
      val written = Seq("prompt_tokens_details", "input_tokens_details").map(usage(_)("cache_write_tokens").number).max
      val used = priced(input - written, written, output)
      purse.bill(name, used)
      val counts = Seq(Metric.Requests -> 1L, Metric.InputTokens -> input, Metric.OutputTokens -> output)
      for ((metric, amount) <- counts :+ (Metric.Cost -> Metric.billionths(used.cost))) metrics.add(metric, amount)
      metrics.addStatus(200, 1)
      written > 0
    } catch {
      case failure: SluiceException =>
        Log.warn(s"The batch has no marks for the prompt cache, since a trial request failed: ${failure.getMessage}")
        false
    }
  }

  private def priced(plain: Long, written: Long, output: Long): Amount = {
    val cost = PriceOptions.toWire(settings).fold(0.0) { prices =>
      prices.getRequest + plain * prices.getInput + written * prices.getCacheWrite + output * prices.getOutput
    }
    Amount(1, (plain + written + output).toDouble, cost)
  }
}
