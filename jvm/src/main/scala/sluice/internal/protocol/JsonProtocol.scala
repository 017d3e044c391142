package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{refuse, AwsOptions, Key, Kind, ServiceUrl, Settings}
import sluice.internal.protocol.SharedOptions._

/** Any server that takes rows as JSON, in a shape that the options describe. */
private[sluice] object JsonProtocol extends Protocol("json") {
  private val path = new Kind[Array[String]](
    "keys with dots between them",
    text => Some(text.split("\\.", -1)).filter(_.forall(_.nonEmpty))
  )

  private val statuses = new Kind[Vector[Int]](
    "statuses from 200 to 599 with commas between them, such as 404,410",
    text => {
      val all = text.stripPrefix("[").stripSuffix("]").split("[,;\\s]+").toVector.filter(_.nonEmpty)
      Some(all.flatMap(Kind.whole(200, 599).read(_))).filter(_.size == all.size)
    }
  )

  val envelope: ProtocolKey[Array[String]] = ProtocolKey("envelope", path)(
    "The keys around the rows. `data.rows` sends `{\"data\":{\"rows\":ROWS}}`."
  )(_.setEnvelope(_))

  val replyPath: ProtocolKey[Array[String]] = ProtocolKey("replyPath", path)(
    "The keys and list positions that lead to the scores, such as `result.scores`. `*` is each item of a list."
  )(_.setReplyPath(_))

  val replyFormat: ProtocolKey[String] =
    ProtocolKey("replyFormat", Kind.oneOf("json", "text", "binary", "status"), "json")(
      "With `text` or `binary`, the whole body of a one-row reply is the score, by default a `string` or a `binary`. " +
        "With `status`, its status is, as by default for a `DELETE` or a `HEAD`."
    )((config, format) => config.setReplyFormat(wire.ReplyFormat.names.indexOf(format.capitalize)))

  val nullOn: ProtocolKey[Vector[Int]] = ProtocolKey("nullOn", statuses)(
    "Statuses that mean \"no value\" for a one-row request, such as `404,410`: a null score and no error."
  )((config, all) => config.setNullOn(all.toArray))

  val place: Kind[String] = new Kind(
    "header:NAME, or keys with dots between them",
    text =>
      if (text.equalsIgnoreCase("none")) Some("none")
      else Some(text).filter(_.matches("""(?i)header:\s*[\w.-]+|(?!header:)[^.]+(\.[^.]+)*"""))
  )

  val nextPage: ProtocolKey[String] = ProtocolKey("nextPage", place)(
    "With `rest`, where a reply names its list's next page: `header:Link`, or the path of a URL or a cursor. `none` " +
      "takes only the first page. Without it, a reply that shows more pages is its row's error."
  )(_.setNextPage(_))

  def options: Seq[ProtocolKey[_]] =
    Seq(
      outputName,
      params,
      rowFormat,
      missingValue,
      matchOn,
      method,
      singleRow,
      envelope,
      replyPath,
      replyFormat,
      nullOn,
      nextPage
    )

  /** Bedrock's route for a model's own JSON. */
  override def isShownBy(url: ServiceUrl): Boolean =
    url.placeholders.isEmpty && AwsOptions.serviceShownBy(url).contains("bedrock") && url.path.matches(".*/invoke/?")

  override def defaults(stated: Settings): Map[String, String] = {
    // None of Bedrock's models takes a bare list.
    val isBatched = stated.isSet(envelope) || stated.get(rowFormat).exists(Set("columns", "split"))
    val oneRow = if (stated.urls.forall(isShownBy) && !isBatched) Some(singleRow.name -> "true") else None
    val asksForBody = Seq[Key[Any]](replyFormat, outputType, replyPath, outputName).exists(stated.isSet)
    val takesStatus = !asksForBody && stated.get(method).exists(Set("DELETE", "HEAD")) && sendsOneRow(stated)
    val format = if (takesStatus) "status" else stated(replyFormat)
    val whole = Map("text" -> "string", "binary" -> "binary", "status" -> "int").get(format).map(outputType.name -> _)
    (oneRow ++ whole).toMap + (replyFormat.name -> format)
  }

  private def sendsOneRow(settings: Settings) = Protocols.of(settings).sendsBareRow(settings)

  override def answersByAccount: Boolean = true

  override def checkOptions(settings: Settings): Unit = {
    if (settings(singleRow)) checkRowFormat(settings, singleRow.name, "array", "record")
    else if (settings(replyFormat) != "json" || settings.get(nullOn).exists(_.nonEmpty))
      refuse("The options replyFormat and nullOn are for requests of one row. Set singleRow=true, or protocol=rest.")
    if (settings.get(nextPage).exists(_ != "none"))
      refuse("Only the protocol rest reads pages. Set protocol=rest.")
    checkReplyOptions(settings)
  }

  def checkReplyOptions(settings: Settings): Unit =
    for (key <- Seq[Key[Any]](replyPath, outputName) if settings(replyFormat) != "json" && settings.isSet(key))
      refuse(s"With replyFormat=${settings(replyFormat)} the whole reply is the score. Leave ${key.name} out.")

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    val (format, first) = (settings(replyFormat), outputs.head)
    val isBytes = first.kind == wire.Type.Binary
    if (format != "json" && (first.name.nonEmpty || first.list || first.hasMembers || (format == "binary" && !isBytes)))
      refuse(
        s"With replyFormat=$format the whole reply is one value, which cannot be '${settings(outputType)}'. Leave " +
          "outputType out, and convert the score in Spark."
      )
  }
}
