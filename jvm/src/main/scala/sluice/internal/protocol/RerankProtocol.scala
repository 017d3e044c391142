package sluice.internal.protocol

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, FailureOptions, FlowOptions, Settings}
import sluice.internal.protocol.SharedOptions.{model, outputType, params}
import sluice.internal.wire.Type

/** Cohere's rerank API, and that of Text Embeddings Inference: how well each document answers a query. */
private[sluice] object RerankProtocol extends Protocol("rerank") {
  override def weakUrlPattern: Option[String] = Some(".*/rerank/?")
  def options: Seq[ProtocolKey[_]] = Seq(params, model)
  override def countsTokens: Boolean = true
  override def hasNamedOutputs: Boolean = false
  override def prefersText(feature: String, settings: Settings): Boolean = true
  override def carries(field: Field): Boolean = field.isFlat

  override def groupedBy(inputs: Vector[Field]): Option[Int] = if (inputs.last.list) None else Some(0)

  override def rowsInRequest(inputs: Vector[Field], settings: Settings): Int =
    if (inputs.last.list) 1 else super.rowsInRequest(inputs, settings).min(100)

  // Only the rows of one batch can share a request.
  override def defaults(stated: Settings): Map[String, String] =
    Map(FailureOptions.onNull.name -> "skip", FlowOptions.batchSize.name -> "1000")

  override def defaultsFor(inputs: Vector[Field]): Map[String, String] =
    Map(outputType.name -> (if (inputs.last.list) "array<double>" else "double"))

  override def checkOptions(settings: Settings): Unit =
    refuseParams(settings, "top_n", "top_k")("Every document gets its score. Remove it, and choose the best in Spark.")

  override def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit =
    if (inputs.size != 2 || inputs.head.field.kind != Type.Text || !inputs.last.isText)
      refuse(
        s"The protocol $name takes a query and then its documents: a string, and a string or an array of them. But " +
          s"${inputs.map(_.withType).mkString(", ")}. Change the features."
      )

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    val isList = settings.defaults(outputType.name) != "double"
    if (outputs.head.list != isList || !Seq(Type.Float32, Type.Float64).contains(outputs.head.valueType))
      refuse(s"The protocol $name gives a float or a double for each document. Leave outputType out.")
  }
}
