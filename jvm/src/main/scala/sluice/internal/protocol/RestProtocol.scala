package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{
  refuse,
  FailureOptions,
  FrameOptions,
  Kind,
  Reference,
  Secret,
  SecurityOptions,
  ServiceUrl,
  Settings
}
import sluice.internal.protocol.JsonProtocol.{envelope, nextPage, nullOn, replyFormat, replyPath}
import sluice.internal.protocol.SharedOptions._

/** Any REST API: one request for each row, whose features fill `{column}` in the URL and headers, or else the body. */
private[sluice] object RestProtocol extends Protocol("rest") {
  val body: ProtocolKey[String] = ProtocolKey("body", Kind.oneOf("json", "form", "multipart", "raw"), "json")(
    "How the features that no placeholder uses are sent. With `raw`, the one that is left is the body."
  )((config, form) => config.setBody(wire.Body.names.indexOf(form.capitalize)))

  val contentType: ProtocolKey[String] =
    ProtocolKey("contentType", Kind.text.where("a media type such as image/png")(Secret.isOneLine))(
      "The body's `Content-Type`, or with `multipart` that of its files. Without it, the usual one for `body`."
    )(_.setContentType(_))

  def options: Seq[ProtocolKey[_]] =
    Seq(outputName, params, missingValue, method, envelope, replyPath, replyFormat, nullOn, nextPage, body, contentType)

  override def isShownBy(url: ServiceUrl): Boolean = url.placeholders.nonEmpty
  override def fillsPlaceholders: Boolean = true
  override def answersByAccount: Boolean = true
  override def sendsBareRow(settings: Settings): Boolean = true

  override def defaults(stated: Settings): Map[String, String] =
    JsonProtocol.defaults(stated) + (FailureOptions.onNull.name -> "skip")

  // The codec still skips a row that has a null in a placeholder, or in every feature.
  override def defaultsFor(inputs: Vector[Field]): Map[String, String] =
    if (inputs.size > 1) Map(FailureOptions.onNull.name -> "send") else Map.empty

  override def needsValue(feature: String, settings: Settings): Boolean =
    settings(body) == "raw" || placeholders(settings).exists(feature.equalsIgnoreCase)

  // An id such as 007 must reach the URL as it was written.
  override def prefersText(feature: String, settings: Settings): Boolean = {
    val sentAs =
      settings.family(FrameOptions.sendAs).collectFirst { case (own, sent) if own.equalsIgnoreCase(feature) => sent }
    settings(body) != "json" || placeholders(settings).exists(sentAs.getOrElse(feature).equalsIgnoreCase)
  }

  override def headerTemplates(settings: Settings): Vector[(String, String)] =
    settings.family(SecurityOptions.header).collect {
      case (header, Secret.Literal(text)) if text.contains('{') => header -> text
      case (header, Secret.Mixed(text)) if Reference.blanked(text).contains('{') => header -> text
    }

  override def configure(config: wire.ProtocolConfigT, settings: Settings): Unit = {
    config.setSingleRow(true)
    config.setHeaderTemplates(headerTemplates(settings).map { case (header, text) =>
      val template = new wire.HeaderTemplateT
      template.setName(header)
      template.setValue(text)
      template
    }.toArray)
  }

  override def checkOptions(settings: Settings): Unit = {
    JsonProtocol.checkReplyOptions(settings)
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
    val used = placeholders(settings).map(filling(_, inputs)).toSet
    val left = inputs.filterNot(used).map(_.column)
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
    if (left.nonEmpty && settings.get(method).contains("GET") && !settings.isSet(body))
      refuse(
        s"The feature '${left.head}' is in no placeholder, and a GET has no body. Put it into the URL, as in " +
          s"?${left.head}={${left.head}}, or leave it out. If this server reads a GET's body, set body."
      )
  }

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit =
    JsonProtocol.checkOutputs(outputs, settings)

  private def placeholders(settings: Settings): Vector[String] =
    settings.urls.flatMap(_.placeholders) ++ headerTemplates(settings).flatMap { case (_, text) =>
      Placeholders.in(Reference.blanked(text))
    }

  private def filling(placeholder: String, inputs: Vector[InputColumn]): InputColumn = {
    val input = Placeholders.filling(placeholder, inputs, "%7B and %7D in a URL, and {{ and }} in a header")
    if (input.field.list || input.field.hasMembers)
      refuse(
        s"The placeholder {$placeholder} takes one value, but ${input.withType}. Make it text with array_join or to_json."
      )
    input
  }
}
