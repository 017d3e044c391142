package sluice.internal.protocol

import sluice.internal.options.{refuse, AwsOptions, CacheOptions, FailureOptions, Settings}

/** How a protocol's requests reach a provider's batch API.
  *
  * @param path
  *   the end of the scorer's URL. The batch API lies beside it.
  */
private[sluice] sealed abstract class BatchRoute(val path: String)

private[sluice] object BatchRoute {

  /** OpenAI's files and batches.
    *
    * @param shortRequest
    *   a request's members for a text that needs no escape, and a cap on its answer. None where prompts are not cached.
    */
  final case class Files(route: String, shortRequest: Option[(String, Int) => String]) extends BatchRoute(route)

  /** Anthropic's Message Batches. */
  case object Messages extends BatchRoute("/messages")

  /** Checks the option `batchApi`. That of the Spark configuration is for the scorers that have such a route. */
  def settled(settings: Settings, own: Set[String]): Settings = {
    val (option, protocol) = (CacheOptions.batchApi, Protocols.of(settings))
    protocol.batchRoute match {
      case _ if !settings(option) => settings
      case None if !own(option.name) => settings.copy(values = settings.values - option.name)
      case None =>
        val able = Protocols.all.filter(_.batchRoute.nonEmpty).map(_.name).mkString(", ")
        refuse(
          s"The option batchApi is for $able, but the protocol is ${protocol.name}. Leave it out, or set protocol."
        )
      case Some(route) =>
        Seq(CacheOptions.cache, SharedOptions.model).foreach(settings.require(option, _))
        if (settings.urls.size > 1)
          refuse("A batch lies at one provider, so batchApi takes one URL. Leave the others out.")
        if (!settings.urls.head.path.stripSuffix("/").endsWith(route.path))
          refuse(s"With batchApi the URL must end in ${route.path}, since the batch API is found beside that.")
        if (AwsOptions.signs(settings))
          refuse("AWS has no batch API of this kind. Leave batchApi out, or try serviceTier=flex.")
        if (settings.isSet(ChatProtocol.serviceTier)) refuse("A batch has no tier. Set either batchApi or serviceTier.")
        if (!settings(FailureOptions.repeatable))
          refuse("A batch's unfinished lines are sent again. Set either batchApi or repeatable=false.")
        settings
    }
  }
}
