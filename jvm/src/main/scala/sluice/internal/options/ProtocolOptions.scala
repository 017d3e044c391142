package sluice.internal.options

import sluice.internal.wire

private[sluice] object ProtocolOptions extends KeyGroup("Protocol and output") {

  /** Each protocol, with the paths that give it away. */
  private val protocols = Vector(
    "raw" -> None,
    "kserve-v2" -> Some(".*/v2/.+/infer/?"),
    "tensorflow" -> Some(".*:predict/?"),
    "mlflow" -> Some(".*/invocations/?"),
    "openai-embeddings" -> Some(".*/(v1|deployments/[^/]+)/embeddings/?"),
    "json" -> None,
    "csv" -> None
  )

  val protocol: Key[String] = key("protocol", Kind.oneOf(protocols.map(_._1): _*))(
    "The wire format. Without it, the one that the URL's path shows, else `raw`."
  )
  val outputType: Key[String] = key("outputType", Kind.text, "double")(
    "DataFrames: the score's type, as Spark DDL. A struct takes several named outputs. Embeddings are `array<float>`."
  )
  val outputName: Key[String] = key("outputName", Kind.text)(
    "Which of the model's named outputs is the score."
  )
  val outputIndex: Key[Int] = key("outputIndex", Kind.whole(0, 100000000))(
    "Which of a row's several values is the score, from 0."
  )
  val outputWidth: Key[Int] = key("outputWidth", Kind.whole(1, 100000000))(
    "How many values the reply must hold for each row. To read several, `raw` needs this or `replyType`."
  )
  val width: Key[Int] = key("width", Kind.whole(1, 100000000))(
    "The length of every feature vector. Without it, the length that most rows of the first batch have."
  )
  val params: Key[String] = key("params", ProtocolKinds.jsonObject)(
    "Constants for every request, as a JSON object: MLflow's `params`, the `parameters` of `kserve-v2`, else more " +
      "members at the top level."
  )
  val rowFormat: Key[String] = key("rowFormat", Kind.oneOf("array", "record", "split", "columns"))(
    "How rows are laid out: `array` is `[[1,2]]`, `record` is `[{\"a\":1,\"b\":2}]`, `split` is " +
      "`{\"columns\":[\"a\",\"b\"],\"data\":[[1,2]]}` and `columns` is `{\"a\":[1],\"b\":[2]}`. Without it, the " +
      "features' types decide."
  )
  val missingValue: Key[String] = key("missingValue", Kind.text)(
    "What a null or NaN number is written as in JSON or CSV, such as `null`, `NaN` or `-999`. Without it, what the " +
      "server is known to take."
  )
  val binary: Key[Boolean] = key("binary", Kind.boolean)(
    "Whether to use binary tensors (`kserve-v2`) or base64 (`openai-embeddings`). Without it, wherever they work."
  )
  val inputTensors: Key[Vector[ProtocolKinds.Tensor]] = key("inputTensors", ProtocolKinds.tensors)(
    "`kserve-v2`: the model's inputs, such as `x FP32 [-1,4], id INT64`. A datatype or shape that is left out comes " +
      "from the metadata, else from the feature."
  )
  val model: Key[String] = key("model", Kind.text)(
    "`openai-embeddings`: the model's name."
  )
  val method: Key[String] = key("method", Kind.oneOf("POST", "PUT"), "POST")(
    "`json`, `csv`: the HTTP method."
  )
  val singleRow: Key[Boolean] = key("singleRow", Kind.boolean, "false")(
    "`json`, `csv`: `true` sends one row in each request, with no list around it, and expects one result."
  )
  val envelope: Key[Vector[String]] = key("envelope", ProtocolKinds.path)(
    "`json`: the keys around the rows. `data.rows` sends `{\"data\":{\"rows\":ROWS}}`."
  )
  val replyPath: Key[Vector[String]] = key("replyPath", ProtocolKinds.path)(
    "`json`: the keys and list positions that lead to the scores, such as `result.scores`."
  )
  val csvHeader: Key[Boolean] = key("csvHeader", Kind.boolean)(
    "`csv`, which requires it: whether each request begins with a line of the features' names."
  )
  val replyType: Key[String] = key("replyType", Kind.oneOf("float32", "float64", "int32", "int64", "bool"), "float32")(
    "`raw`: the type of the reply's values."
  )

  /** The options that only some protocols read. */
  private val readBy = Vector[(Key[Any], Seq[String])](
    outputName -> Seq("kserve-v2", "tensorflow", "mlflow", "json", "csv"),
    params -> Seq("kserve-v2", "tensorflow", "mlflow", "openai-embeddings", "json"),
    rowFormat -> Seq("kserve-v2", "tensorflow", "mlflow", "json"),
    missingValue -> Seq("kserve-v2", "tensorflow", "mlflow", "json", "csv"),
    binary -> Seq("kserve-v2", "openai-embeddings"),
    inputTensors -> Seq("kserve-v2"),
    model -> Seq("openai-embeddings"),
    method -> Seq("json", "csv"),
    singleRow -> Seq("json", "csv"),
    envelope -> Seq("json"),
    replyPath -> Seq("json"),
    csvHeader -> Seq("csv"),
    replyType -> Seq("raw")
  )

  def protocolOf(settings: Settings): String = settings.get(protocol).getOrElse {
    def shownBy(url: ServiceUrl) =
      protocols.collectFirst { case (name, Some(paths)) if url.path.matches(paths) => name }.getOrElse("raw")
    settings.urls.map(shownBy).distinct match {
      case Seq(only) => only
      case several => refuse(s"The URLs' paths show the protocols ${several.mkString(" and ")}. Set protocol.")
    }
  }

  /** Refuses what the protocol would ignore. Only the scorer's `own` options count, since those of the Spark
    * configuration are meant for every scorer.
    */
  def check(settings: Settings, own: Set[String]): Unit = {
    val name = protocolOf(settings)
    for ((key, readers) <- readBy if own(key.name) && !readers.contains(name))
      refuse(s"The option ${key.name} is for ${readers.mkString(", ")}, but the protocol is $name. Set protocol.")
    val formats = name match {
      case "kserve-v2" => Seq("array", "columns")
      case "tensorflow" => Seq("array", "record", "columns")
      case "json" if settings(singleRow) => Seq("array", "record")
      case _ => Nil
    }
    for (format <- settings.get(rowFormat) if formats.nonEmpty && !formats.contains(format)) {
      val user = if (name == "json") "singleRow" else name
      refuse(s"With $user, rowFormat must be one of ${formats.mkString(", ")}, not '$format'.")
    }
    if (settings.isSet(outputIndex)) checkSeveralValues(settings, "outputIndex")
    // No reply shows that a server took the first row for a header, if it adds a header of its own.
    if (name == "csv" && !settings.isSet(csvHeader))
      refuse(
        "The protocol csv needs csvHeader. Set it to true if the server takes the first line for the columns' names, " +
          "as pandas' read_csv does, and to false if it takes every line for a row."
      )
  }

  /** A raw reply's length cannot tell two float32 from one float64, so `reader` needs the width or the type. */
  def checkSeveralValues(settings: Settings, reader: String): Unit =
    if (protocolOf(settings) == "raw" && !settings.isSet(outputWidth) && !settings.isSet(replyType))
      refuse(
        s"With the protocol raw, $reader needs replyType or outputWidth, since a reply does not show its values' " +
          "type. Set replyType to float32 or to float64, NumPy's default, or outputWidth to the model's number of " +
          "values for each row."
      )

  def config(settings: Settings): wire.ProtocolConfigT = {
    val name = protocolOf(settings)
    def read[T](key: Key[T]) =
      if (readBy.exists { case (other, readers) => other == key && !readers.contains(name) }) None
      else settings.get(key)
    val config = new wire.ProtocolConfigT
    config.setName(name)
    read(outputName).foreach(config.setOutputName)
    read(outputIndex).foreach(config.setOutputIndex)
    read(outputWidth).foreach(n => config.setOutputWidth(n.toLong))
    read(width).foreach(n => config.setWidth(n.toLong))
    read(params).foreach(config.setParams)
    read(rowFormat).foreach(format => config.setRowFormat(wire.RowFormat.names.indexOf(format.capitalize)))
    read(missingValue).foreach(config.setMissingValue)
    read(binary).foreach(yes => config.setBinary(if (yes) wire.Choice.Yes else wire.Choice.No))
    read(inputTensors).foreach(tensors => config.setInputTensors(tensors.map(_.toWire).toArray))
    read(model).foreach(config.setModel)
    read(method).foreach(config.setMethod)
    read(singleRow).foreach(config.setSingleRow)
    read(envelope).foreach(keys => config.setEnvelope(keys.toArray))
    read(replyPath).foreach(steps => config.setReplyPath(steps.toArray))
    read(csvHeader).foreach(config.setCsvHeader)
    read(replyType).foreach(config.setReplyType)
    config
  }

  private def refuse(problem: String): Nothing = throw new IllegalArgumentException(problem)
}
