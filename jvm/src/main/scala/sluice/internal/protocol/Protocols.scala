package sluice.internal.protocol

import sluice.internal.options.{refuse, FlowOptions, Key, Kind, ServiceUrl, Settings}

/** The registry of descriptors. */
private[sluice] object Protocols {

  /** Of two whose `urlPattern` matches, the earlier wins. */
  val all: Vector[Protocol] = Vector(
    RawProtocol,
    KServeV2Protocol,
    TensorFlowProtocol,
    MlflowProtocol,
    OpenAiEmbeddingsProtocol,
    JsonProtocol,
    CsvProtocol,
    RestProtocol,
    OpenAiChatProtocol,
    OpenAiResponsesProtocol,
    AnthropicProtocol,
    BedrockConverseProtocol,
    RerankProtocol,
    DecisionsProtocol
  )

  val option: Key[String] = new Key(
    "protocol",
    Kind.oneOf(all.map(_.name): _*),
    default = None,
    "The format of the requests and replies. Without it, Sluice chooses by the URL: a path that ends in " +
      "`/chat/completions` means `openai-chat`, for example. If the URL matches no protocol, Sluice uses `raw`.",
    secret = false
  )

  def of(settings: Settings): Protocol = settings.get(option).flatMap(name => all.find(_.name == name)).getOrElse {
    settings.urls.map(shownByOne).distinct match {
      case Seq(only) => only
      case several =>
        refuse(s"The URLs' paths show the protocols ${several.map(_.name).mkString(" and ")}. Set protocol.")
    }
  }

  /** Settles a `weakUrlPattern`, by a text feature or by one of the protocol's options among the scorer's `own`. */
  def settled(settings: Settings, own: Set[String], hasText: => Boolean): Settings = {
    def fits(protocol: Protocol) =
      settings.urls.forall(url => url.placeholders.isEmpty && protocol.weakUrlPattern.exists(url.path.matches)) &&
        ((protocol.options ++ FlowOptions.inTokens.filter(_ => protocol.countsTokens)).exists(key =>
          own(key.name)
        ) || hasText)
    val found = if (settings.isSet(option)) None else all.find(fits)
    def needsMore = all.flatMap(_.options).exists(key => own(key.name) && !RawProtocol.options.contains(key)) || hasText
    if (!settings.isSet(option) && settings.urls.forall(isBase) && needsMore) refuseBase(settings.urls)
    found.fold(settings)(protocol => settings.copy(values = settings.values + (option.name -> protocol.name)))
  }

  /** The one that these URLs alone would choose, unless that is only the default. */
  def shownBy(urls: Vector[ServiceUrl], hasText: Boolean): Option[Protocol] =
    Some(of(settled(Settings(urls, Map.empty), Set.empty, hasText && !urls.forall(isBase)))).filter(_ ne RawProtocol)

  def refuseBase(urls: Vector[ServiceUrl]): Unit = if (urls.exists(isBase))
    refuse(
      "The URL ends with /v1, and Sluice needs all of it. Add the route, such as /chat/completions or /embeddings. " +
        "If this is the whole URL of your own server, set protocol."
    )

  /** Empty for an option that does not depend on the protocol. */
  def readersOf(key: Key[Any]): Vector[Protocol] = all.filter(_.options.exists(_ eq key))

  // The makers' clients take such a URL, and add the route themselves.
  private def isBase(url: ServiceUrl) = url.path.matches(".*/v1/?") && shownByOne(url) == RawProtocol

  private def shownByOne(url: ServiceUrl): Protocol =
    all.find(_.isShownBy(url)).getOrElse(RawProtocol)
}
