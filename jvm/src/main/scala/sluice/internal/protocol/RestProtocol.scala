package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{
  refuse,
  AllowedHosts,
  FailureOptions,
  FlowOptions,
  FrameOptions,
  Kind,
  Reference,
  Secret,
  SecretText,
  SecurityOptions,
  ServiceUrl,
  Settings
}
import sluice.internal.protocol.JsonProtocol.{envelope, nextPage, nullOn, replyFormat, replyPath}
import sluice.internal.protocol.SharedOptions._

/** Any REST API: a request for each row, or for the ids of many, whose features fill `{column}` in the URL and headers, or else the body. */
private[sluice] object RestProtocol extends Protocol("rest") {
  val body: ProtocolKey[String] = ProtocolKey("body", Kind.oneOf("json", "form", "multipart", "raw"), "json")(
    "The format of the request's body, which holds the features that fill no placeholder: `json`, `form`, " +
      "`multipart` or `raw`. With `raw`, there must be exactly one such feature, and its value is the whole body."
  )((config, form) => config.setBody(wire.Body.names.indexOf(form.capitalize)))

  val contentType: ProtocolKey[String] =
    ProtocolKey("contentType", Kind.text.where("a media type such as image/png")(Secret.isOneLine))(
      "The `Content-Type` of the request's body, such as `image/png`. With `body=multipart`, it is the type of the " +
        "files in the body. Without it, Sluice uses the usual type for the format that `body` names."
    )(_.setContentType(_))

  def options: Seq[ProtocolKey[_]] =
    Seq(
      outputName,
      params,
      missingValue,
      method,
      envelope,
      replyPath,
      replyFormat,
      nullOn,
      nextPage,
      body,
      contentType
    ) ++ RestSteps.options :+ matchOn

  override def isShownBy(url: ServiceUrl): Boolean = url.placeholders.nonEmpty
  override def fillsPlaceholders: Boolean = true
  override def answersByAccount: Boolean = true
  override def sendsBareRow(settings: Settings): Boolean = !isBulk(settings)

  override def followsUp(settings: Settings): Boolean =
    !isBulk(settings) && (RestSteps.readsPages(settings) || settings.isSet(RestSteps.poll))

  override def defaults(stated: Settings): Map[String, String] =
    JsonProtocol.defaults(stated) + (FailureOptions.onNull.name -> "skip") ++
      // A service may drop the ids past its limit without a word, so the size is not for tuning to find.
      Some(FlowOptions.batchSize.name -> "20").filter(_ => isBulk(stated))

  // The codec still skips a row that has a null in a placeholder, or in every feature.
  override def defaultsFor(inputs: Vector[Field]): Map[String, String] =
    if (inputs.size > 1) Map(FailureOptions.onNull.name -> "send") else Map.empty

  override def needsValue(feature: String, settings: Settings): Boolean =
    placeholders(settings).filter(_.name.equalsIgnoreCase(feature)) match {
      case Seq() => settings(body) == "raw" || matched(settings).exists(feature.equalsIgnoreCase)
      case own => own.exists(_.isNeeded)
    }

  // An id such as 007 must reach the URL as it was written.
  override def prefersText(feature: String, settings: Settings): Boolean = {
    val sentAs =
      settings.family(FrameOptions.sendAs).collectFirst { case (own, sent) if own.equalsIgnoreCase(feature) => sent }
    settings(body) != "json" || placeholders(settings).exists(_.name.equalsIgnoreCase(sentAs.getOrElse(feature)))
  }

  override def headerTemplates(settings: Settings): Vector[(String, String)] =
    settings.family(SecurityOptions.header).collect {
      case (header, Secret.Literal(text)) if text.contains('{') => header -> text
      case (header, Secret.Mixed(text)) if Reference.blanked(text).contains('{') => header -> text
    }

  override def configure(config: wire.ProtocolConfigT, settings: Settings): Unit = {
    config.setSingleRow(true)
    if (settings.isSet(SecurityOptions.allowHosts))
      config.setAllowHosts(AllowedHosts.admitted(settings, bodyHasSecret(settings)).toArray)
    config.setHeaderTemplates(headerTemplates(settings).map { case (header, text) =>
      val template = new wire.HeaderTemplateT
      template.setName(header)
      template.setValue(text)
      template
    }.toArray)
  }

  override def checkOptions(settings: Settings): Unit = {
    JsonProtocol.checkReplyOptions(settings)
    RestSteps.checkOptions(settings)
    RestPlaceholder.check(settings.urls, inHeaders(settings))
    if (settings.get(method).contains("HEAD") && settings(replyFormat) != "status")
      refuse(
        "The reply to a HEAD has no body, so its score is its status. Leave out outputType, or set replyFormat=status."
      )
    if (isBulk(settings) && (settings(replyFormat) != "json" || settings.urls.exists(_.isColumn)))
      refuse(
        "A request for many ids goes to one URL, and its reply is JSON. Leave out replyFormat, or {id*} and matchOn."
      )
    if (bodyHasSecret(settings) && settings.urls.exists(_.isColumn) && AllowedHosts.hasOthers(settings))
      refuse("The option params holds a secret, which each host in allowHosts would get. Name only one host there.")
    if (headerTemplates(settings).exists(_._1 == "host"))
      refuse("The header Host cannot hold a {column}, since no row may choose where its request goes. Give it a value.")
    if (settings.isSet(envelope) && settings(body) != "json")
      refuse("The option envelope is for body=json. Leave it out.")
    if (settings.isSet(params) && settings(body) == "raw")
      refuse("With body=raw, params has no place in the request. Write the constants into the URL's query.")
    if (settings.urls.map(_.placeholders.toSet).distinct.size > 1)
      refuse("The URLs differ in their placeholders. As instances of one service, they must have the same.")
  }

  override def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit = {
    super.checkInputs(inputs, settings)
    val filled = placeholders(settings).map(one => one -> filling(one.name, inputs))
    val used = filled.map(_._2).toSet -- filled.collect { case (one, input) if one.staysInBody => input }
    val left = inputs.filterNot(used).map(_.column)
    for (url <- settings.urls if url.isColumn; input = filling(url.placeholders.head, inputs))
      if (input.field.kind != wire.Type.Text)
        refuse(s"A column of URLs is text, but ${input.withType}. Cast it to string.")
    if (isBulk(settings)) checkIds(inputs, filled, settings)
    if (settings(body) == "raw" && left.size != 1)
      refuse(
        s"With body=raw one feature is the body, but ${if (left.isEmpty) "none is" else left.mkString("", ", ", " are")} " +
          "left beside the placeholders. Change the features, or body."
      )
    if (left.isEmpty && settings.isSet(envelope)) refuse("No feature is left for the envelope to hold. Leave it out.")
    if (left.isEmpty && settings.isSet(params) && settings.get(method).forall(_ == "GET") && !settings.isSet(body))
      refuse(
        "The option params goes into the body, and this request has none. Write them into the URL's query, or set method."
      )
    if (left.nonEmpty && settings.get(method).exists(Set("GET", "HEAD")) && !settings.isSet(body))
      refuse(
        s"The feature '${left.head}' is in no placeholder, and a GET has no body. Put it into the URL, as in " +
          s"?${left.head}={${left.head}}, or leave it out. If this server reads a GET's body, set body."
      )
  }

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    JsonProtocol.checkOutputs(outputs, settings)
    if (!isBulk(settings)) RestSteps.checkOutputs(outputs, settings)
  }

  private def bodyHasSecret(settings: Settings) = settings.get(params).exists(SecretText.ofJson(_).spots.nonEmpty)

  private def isBulk(settings: Settings) = settings.isSet(matchOn) || placeholders(settings).exists(_.isListed)

  /** The feature that `matchOn` names. */
  private def matched(settings: Settings) = settings.get(matchOn).map(text => text.drop(text.indexOf('=') + 1))

  private def checkIds(
      inputs: Vector[InputColumn],
      filled: Vector[(RestPlaceholder, InputColumn)],
      settings: Settings
  ): Unit = {
    val ids = filled
      .collectFirst { case (one, input) if one.isListed => input }
      .orElse(inputs.find(input => inputs.size == 1 || matched(settings).exists(input.field.name.equalsIgnoreCase)))
      .getOrElse(refuse("The option matchOn names no feature. Write KEY=FEATURE, for the feature that holds the ids."))
    for ((one, input) <- filled if input == ids && !one.isListed)
      refuse(
        s"A request holds the ids of many rows, and {${one.name}} takes one. Write {${one.name}*}, or leave matchOn out."
      )
  }

  private def inHeaders(settings: Settings): Vector[RestPlaceholder] =
    headerTemplates(settings)
      .flatMap { case (_, text) => Placeholders.in(Reference.blanked(text)) }
      .flatMap(RestPlaceholder.in)

  private def placeholders(settings: Settings): Vector[RestPlaceholder] =
    settings.urls.flatMap(_.placeholders).flatMap(RestPlaceholder.in) ++ inHeaders(settings)

  private def filling(placeholder: String, inputs: Vector[InputColumn]): InputColumn = {
    val input = Placeholders.filling(placeholder, inputs, "%7B and %7D in a URL, and {{ and }} in a header")
    if (input.field.list || input.field.hasMembers)
      refuse(
        s"The placeholder {$placeholder} takes one value, but ${input.withType}. Make it text with array_join or to_json."
      )
    input
  }
}
