package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.options.{refuse, Key, Kind, Settings}
import sluice.internal.text.Json

/** The options that several protocols read. */
private[sluice] object SharedOptions {
  private val jsonObject =
    new Kind[String]("""a JSON object, such as {"threshold": 0.5}""", text => Some(text).filter(Json.isObject))

  val outputType: Key[String] = new Key(
    "outputType",
    Kind.text,
    default = Some("double"),
    "The type of a DataFrame's score column, as Spark DDL. To read several named outputs, give a struct, such as " +
      "`label string, p double`. For embeddings the default is `array<float>`, and for a chat model it is `string`.",
    secret = false
  )

  val outputIndex: ProtocolKey[Int] = ProtocolKey("outputIndex", Kind.whole(0, 100000000))(
    "If the service returns several values for each row, this is the position of the score among them. Positions " +
      "start at 0, so `1` takes 0.8 from `[0.2, 0.8]`."
  )(_.setOutputIndex(_))

  val outputWidth: ProtocolKey[Int] = ProtocolKey("outputWidth", Kind.whole(1, 100000000))(
    "The number of values that the reply must hold for each row. To read several values for each row with `raw`, you " +
      "must set this option or `replyType`."
  )((config, count) => config.setOutputWidth(count.toLong))

  val width: ProtocolKey[Int] = ProtocolKey("width", Kind.whole(1, 100000000))(
    "The length that every feature vector must have. Without it, Sluice takes the most common length in the first " +
      "batch."
  )((config, count) => config.setWidth(count.toLong))

  val readByAll: Vector[ProtocolKey[_]] =
    Vector(outputIndex, outputWidth, width, ReplyConditions.retryWhen, ReplyConditions.errorWhen)

  val outputName: ProtocolKey[String] = ProtocolKey("outputName", Kind.text)(
    "If the model has several named outputs, this is the name of the one that becomes the score."
  )(_.setOutputName(_))

  val matchOn: ProtocolKey[String] = ProtocolKey("matchOn", Kind.text)(
    "The key by which Sluice matches each result to its row, for a service that may reorder the results. Give " +
      "`index` if the results are numbered, or the name under which a feature is sent if they repeat its value. If " +
      "the results use another name for that feature, write `KEY=FEATURE`, such as `id=user_id`. If you send only " +
      "one feature, `KEY` alone is enough."
  )(_.setMatchOn(_))

  val params: ProtocolKey[String] = ProtocolKey("params", jsonObject)(
    "A JSON object of constants that Sluice adds to every request, such as `{\"temperature\":0}`. They go under " +
      "`params` with `mlflow`, under `parameters` with `kserve-v2`, and otherwise at the top level of the body. If " +
      "the request already has an object of the same name as one of yours, Sluice merges the two."
  )(_.setParams(_))

  val model: ProtocolKey[String] = ProtocolKey("model", Kind.text)("The model's name.")(_.setModel(_))

  val rowFormat: ProtocolKey[String] = ProtocolKey("rowFormat", Kind.oneOf("array", "record", "split", "columns"))(
    "The layout of the rows in a request. For a row with the features a=1 and b=2, `array` sends `[[1,2]]`, `record` " +
      "sends `[{\"a\":1,\"b\":2}]`, `split` sends `{\"columns\":[\"a\",\"b\"],\"data\":[[1,2]]}` and `columns` sends " +
      "`{\"a\":[1],\"b\":[2]}`. Without it, Sluice chooses by the features' types."
  )((config, format) => config.setRowFormat(wire.RowFormat.names.indexOf(format.capitalize)))

  val missingValue: ProtocolKey[String] = ProtocolKey("missingValue", Kind.text)(
    "What Sluice writes in JSON or CSV for a number that is null or NaN, such as `null`, `NaN` or `-999`. Without " +
      "it, Sluice writes what that kind of server is known to accept."
  )(_.setMissingValue(_))

  val binary: ProtocolKey[Boolean] = ProtocolKey("binary", Kind.boolean)(
    "`true` uses binary tensors with `kserve-v2`, and asks for embeddings in base64. `false` uses plain JSON. " +
      "Without it, Sluice uses the binary form wherever that works and costs less."
  )((config, yes) => config.setBinary(if (yes) wire.Choice.Yes else wire.Choice.No))

  val method: ProtocolKey[String] = ProtocolKey("method", Kind.oneOf("POST", "PUT", "PATCH", "GET", "DELETE", "HEAD"))(
    "The HTTP method. Without it, Sluice uses `POST`, or `GET` for a request that has no body."
  )(_.setMethod(_))

  val singleRow: ProtocolKey[Boolean] = ProtocolKey("singleRow", Kind.boolean, "false")(
    "`true` sends one row in each request, with no list around it, and expects one result."
  )(_.setSingleRow(_))

  /** @param cause
    *   the protocol or the option that allows only these `formats`
    */
  def checkRowFormat(settings: Settings, cause: String, formats: String*): Unit =
    for (format <- settings.get(rowFormat) if !formats.contains(format))
      refuse(s"With $cause, rowFormat must be one of ${formats.mkString(", ")}, not '$format'.")
}
