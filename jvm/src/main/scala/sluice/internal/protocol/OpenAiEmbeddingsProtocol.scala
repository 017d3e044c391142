package sluice.internal.protocol

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Settings}
import sluice.internal.protocol.SharedOptions._

/** OpenAI's embeddings API: a text in, a vector out. */
private[sluice] object OpenAiEmbeddingsProtocol extends Protocol("openai-embeddings") {
  override def urlPattern: Option[String] = Some(".*/(v1|deployments/[^/]+)/embeddings/?")
  override def weakUrlPattern: Option[String] = Some(".*/embeddings/?")
  def options: Seq[ProtocolKey[_]] = Seq(params, binary, model)
  override def defaults(stated: Settings): Map[String, String] = Map(outputType.name -> "array<float>")
  override def countsTokens: Boolean = true
  override def batchRoute: Option[BatchRoute] = Some(BatchRoute.Files("/embeddings", None))
  override def sendsNulls: Boolean = false
  override def prefersText(feature: String, settings: Settings): Boolean = true
  override def carries(field: Field): Boolean = field.isFlat

  override def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit = {
    val rule = s"The protocol $name takes one string column"
    if (inputs.size > 1)
      refuse(s"$rule, but the features are ${inputs.map(_.column).mkString(", ")}. Join them with concat_ws.")
    for (input <- inputs if !input.isText || input.field.list)
      refuse(s"$rule, but ${input.withType}. Make it a string.")
  }
}
