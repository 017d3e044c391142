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
    "DataFrames: the score's type, as Spark DDL. A struct takes several named outputs. Embeddings are `array<float>`, " +
      "and a chat model's answer is `string`.",
    secret = false
  )

  val outputIndex: ProtocolKey[Int] = ProtocolKey("outputIndex", Kind.whole(0, 100000000))(
    "Which of a row's several values is the score, from 0."
  )(_.setOutputIndex(_))

  val outputWidth: ProtocolKey[Int] = ProtocolKey("outputWidth", Kind.whole(1, 100000000))(
    "How many values the reply must hold for each row. To read several, `raw` needs this or `replyType`."
  )((config, count) => config.setOutputWidth(count.toLong))

  val width: ProtocolKey[Int] = ProtocolKey("width", Kind.whole(1, 100000000))(
    "The length of every feature vector. Without it, the length that most rows of the first batch have."
  )((config, count) => config.setWidth(count.toLong))

  val readByAll: Vector[ProtocolKey[_]] =
    Vector(outputIndex, outputWidth, width, ReplyConditions.retryWhen, ReplyConditions.errorWhen)

  val outputName: ProtocolKey[String] = ProtocolKey("outputName", Kind.text)(
    "Which of the model's named outputs is the score."
  )(_.setOutputName(_))

  val matchOn: ProtocolKey[String] = ProtocolKey("matchOn", Kind.text)(
    "The key in each result that says which row it is for: `index`, or the name under which a feature is sent. " +
      "Where the two names differ, write `KEY=FEATURE`; with one feature, the key is enough."
  )(_.setMatchOn(_))

  val params: ProtocolKey[String] = ProtocolKey("params", jsonObject)(
    "Constants for every request, as a JSON object: MLflow's `params`, the `parameters` of `kserve-v2`, else more " +
      "members at the top level. An object that the request has too is merged with it."
  )(_.setParams(_))

  val model: ProtocolKey[String] = ProtocolKey("model", Kind.text)("The model's name.")(_.setModel(_))

  val rowFormat: ProtocolKey[String] = ProtocolKey("rowFormat", Kind.oneOf("array", "record", "split", "columns"))(
    "How rows are laid out: `array` is `[[1,2]]`, `record` is `[{\"a\":1,\"b\":2}]`, `split` is " +
      "`{\"columns\":[\"a\",\"b\"],\"data\":[[1,2]]}` and `columns` is `{\"a\":[1],\"b\":[2]}`. Without it, the " +
      "features' types decide."
  )((config, format) => config.setRowFormat(wire.RowFormat.names.indexOf(format.capitalize)))

  val missingValue: ProtocolKey[String] = ProtocolKey("missingValue", Kind.text)(
    "What a null or NaN number is written as in JSON or CSV, such as `null`, `NaN` or `-999`. Without it, what the " +
      "server is known to take."
  )(_.setMissingValue(_))

  val binary: ProtocolKey[Boolean] = ProtocolKey("binary", Kind.boolean)(
    "Whether to use binary tensors, or base64 for embeddings. Without it, wherever they work and cost less."
  )((config, yes) => config.setBinary(if (yes) wire.Choice.Yes else wire.Choice.No))

  val method: ProtocolKey[String] = ProtocolKey("method", Kind.oneOf("POST", "PUT", "PATCH", "GET", "DELETE", "HEAD"))(
    "The HTTP method. Without it `POST`, or `GET` for a request that has no body."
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
