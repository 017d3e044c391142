package sluice.internal.options

import java.util.Locale

/** Says what to write in place of an option that Sluice does not have. */
private[sluice] object UnknownOption {

  /** For the names that people bring from `openai`, `requests` and SynapseML, in their `plain` spelling. */
  val cures: Vector[(String, String)] = Vector(
    "apikey key token authtoken accesstoken aadtoken azureadtoken" ->
      "Set bearerToken to env:NAME. If the service wants its key in a header of its own, set header.NAME.",
    "subscriptionkey" -> "Put the key into the header that the service names, such as header.api-key.",
    "auth" -> "Set basicUser and basicPassword, or bearerToken.",
    "headers defaultheaders extraheaders customheaders" -> "Set header.NAME, which is the dict header in Python.",
    "temperature topp topk seed stop frequencypenalty presencepenalty reasoningeffort dimensions extrabody" ->
      "Put it into params, which holds the constant members of each request.",
    "maxcompletiontokens maxoutputtokens maxnewtokens" -> "Set maxTokens.",
    "messages messagescol prompttemplate" -> "Set prompt, and system for the instruction before it.",
    "systemprompt instructions" -> "Set system.",
    "responseformat textformat schema returntype postprocessing" -> "Set outputType, or labels.",
    "logprobs toplogprobs" -> "Set confidence.",
    "deploymentname azuredeployment engine modelname" -> "Set model.",
    "baseurl apibase endpoint azureendpoint customservicename" -> "Give the scorer the whole URL, with its route.",
    "apiversion defaultquery extraquery" -> "Write it into the URL's query.",
    "timeout concurrenttimeout readtimeout" -> "Set requestTimeout, to a duration such as 30s.",
    "retries maxretries backoffs" -> "Sluice retries by itself. To limit that, set maxAttempts or retryDeadline.",
    "maxworkers maxconcurrency" -> "Set concurrency, or leave it to Sluice.",
    "maxbatchsize minibatchsize" -> "Set batchSize, or leave it to Sluice.",
    "ratelimit rpm requestsperminute" -> "Set jobRequestsPerSecond.",
    "tpm" -> "Set jobTokensPerMinute.",
    "verify" -> "Sluice always checks certificates. To trust your own authority, set caFile.",
    "cert" -> "Set certFile and keyFile.",
    "proxies" -> "Set proxy.",
    "fallback fallbacks" -> "A fallback has options, as in fallback.model=large. In Python it is one dict or Scorer.",
    "deployment deployments" -> "Name each one, as in deployment.west.url. For the model's name, set model.",
    "errorcol" -> "Set onError to keep.",
    "inputcol inputcols textcol outputcol" -> "Name the columns when you call score."
  )

  def message(name: String, known: Seq[String]): String = {
    def cure = cures.collectFirst { case (names, text) if names.split(' ').contains(plain(name)) => text }
    def suggestion = nearest(name, known).map(own => s"Did you mean '$own${if (own.endsWith(".")) "NAME" else ""}'?")
    s"Unknown option '$name'. ${cure.orElse(suggestion).getOrElse("The manual's page on options lists them all.")}"
  }

  /** One that has the same words, or that a slip or two would explain. */
  private def nearest(name: String, known: Seq[String]): Option[String] =
    known.find(own => own.startsWith(name.toLowerCase(Locale.ROOT) + ".") || words(own) == words(name)).orElse {
      val slips = known.map(own => own -> distance(plain(own), plain(name)))
      Some(slips.minBy(_._2)).collect { case (own, count) if count <= (plain(name).length + 3) / 4 => own }
    }

  private def plain(name: String) = name.toLowerCase(Locale.ROOT).filter(_.isLetterOrDigit)

  private def words(name: String): Set[String] =
    name.split("[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])").map(_.toLowerCase(Locale.ROOT)).toSet

  private def distance(from: String, to: String): Int =
    from
      .foldLeft((0 to to.length).toVector) { (above, letter) =>
        to.indices
          .scanLeft(above.head + 1) { (left, i) =>
            math.min(math.min(left, above(i + 1)) + 1, above(i) + (if (to(i) == letter) 0 else 1))
          }
          .toVector
      }
      .last
}
