package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Settings}
import sluice.internal.protocol.ChatProtocol.{
  confidence,
  isAttached,
  isConversation,
  isOneLabel,
  labels,
  prompt,
  system
}

/** A model that writes no text, and gives each label a probability. It takes a chat model's options, also those that
  * mean nothing to it, so that a scorer moves from one to the other by its URL and its model.
  */
private[sluice] object DecisionsProtocol extends ChatProtocol("decisions", schemaMember = "questions") {
  private val MostChoices = 255

  override def urlPattern: Option[String] = Some(".*/systemone/?")
  override def weakUrlPattern: Option[String] = Some(".*/decisions/?")
  override def options: Seq[ProtocolKey[_]] = super.options :+ confidence

  // Gemini has OpenAI's path, but takes its questions as a record. Behind another host, a refusal shows that.
  override def configure(config: wire.ProtocolConfigT, settings: Settings): Unit =
    if (settings.urls.forall(_.host.endsWith(".googleapis.com"))) config.setRowFormat(wire.RowFormat.Record)

  override def checkOptions(settings: Settings): Unit = {
    refuseParams(settings, "input", "state", "questions")("Write the options system, prompt and labels.")
    for (all <- settings.get(labels) if all.size < 2 || all.size > MostChoices)
      refuse(s"A decision model chooses among 2 to $MostChoices labels, and there are ${all.size}. Change labels.")
    super.checkOptions(settings)
  }

  override def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit = {
    for (input <- inputs.find(isAttached))
      refuse(s"${input.withType}, and the protocol $name carries only text. Leave it out, or take a chat model.")
    super.checkInputs(inputs, settings)
    val placeholders = Seq(system, prompt).flatMap(settings.get(_)).flatMap(Placeholders.in)
    val written = placeholders.map(Placeholders.filling(_, inputs, "{{ and }}"))
    for (input <- inputs.filter(isConversation).diff(written))
      refuse(
        s"'${input.column}' is a conversation, and the protocol $name carries one text. Write {${input.field.name}} " +
          "in system if it holds examples, and otherwise in prompt."
      )
  }

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit =
    if (!isOneLabel(outputs, settings))
      refuse("A decision model gives one label. Set labels with outputType=string, or set outputType=boolean.")
}
