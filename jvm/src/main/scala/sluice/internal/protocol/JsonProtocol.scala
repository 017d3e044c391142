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
    "The keys under which Sluice nests the rows in a request, with dots between them. For example, `data.rows` sends " +
      "`{\"data\":{\"rows\":ROWS}}`."
  )(_.setEnvelope(_))

  val replyPath: ProtocolKey[Array[String]] = ProtocolKey("replyPath", path)(
    "The path to the scores in a reply: keys and list positions with dots between them, such as `result.scores`. A " +
      "`*` stands for each item of a list, as in `results.*.score`."
  )(_.setReplyPath(_))

  val replyFormat: ProtocolKey[String] =
    ProtocolKey("replyFormat", Kind.oneOf("json", "text", "binary", "status"), "json")(
      "How Sluice reads the reply to a request of one row. With `text` or `binary`, the whole body is the score, and " +
        "`outputType` is `string` or `binary` by default. With `status`, the HTTP status is the score. `status` is " +
        "the default for a `DELETE` or a `HEAD`, unless you set `outputType`, `outputName` or `replyPath`."
    )((config, format) => config.setReplyFormat(wire.ReplyFormat.names.indexOf(format.capitalize)))

  val nullOn: ProtocolKey[Vector[Int]] = ProtocolKey("nullOn", statuses)(
    "The HTTP statuses that mean \"no value\", such as `404,410`. A row whose reply has one of them gets a null " +
      "score and no error. Each request must hold one row."
  )((config, all) => config.setNullOn(all.toArray))

  val place: Kind[String] = new Kind(
    "header:NAME, or keys with dots between them",
    text =>
      if (text.equalsIgnoreCase("none")) Some("none")
      else Some(text).filter(_.matches("""(?i)header:\s*[\w.-]+|(?!header:)[^.]+(\.[^.]+)*"""))
  )

  val nextPage: ProtocolKey[String] = ProtocolKey("nextPage", place)(
    "Where `rest` finds the next page of a list: `header:Link`, or the path of a URL or a cursor in the reply, such " +
      "as `meta.next_cursor`. `none` takes only the first page, and is the only value that `json` accepts. Without " +
      "this option or `pageParam`, a row gets an error if its reply shows that there are more pages."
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
