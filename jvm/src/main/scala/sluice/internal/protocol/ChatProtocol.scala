package sluice.internal.protocol

import java.util.Locale

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, FailureOptions, Kind, Settings}
import sluice.internal.protocol.SharedOptions.{model, outputType, params}
import sluice.internal.text.Json
import sluice.internal.wire.Type

/** A language model: a prompt for each row, and an answer that `outputType` gives its shape.
  *
  * @param schemaMember
  *   the member of a request that holds the schema, with dots between the keys that lead to it
  * @param tierMember
  *   the one that names the tier
  */
private[sluice] abstract class ChatProtocol(name: String, schemaMember: String, tierMember: String = "service_tier")
    extends Protocol(name) {
  import ChatProtocol._

  def options: Seq[ProtocolKey[_]] = Seq(params, model, system, prompt, labels, maxTokens, promptCache, serviceTier)
  override def countsTokens: Boolean = true
  override def sendsBareRow(settings: Settings): Boolean = true
  override def prefersText(feature: String, settings: Settings): Boolean = true

  override def defaults(stated: Settings): Map[String, String] = {
    val mayQueue = stated.get(serviceTier).contains(Flex)
    val cachesByParams = stated.get(params).exists(text => CacheMembers.exists(Json.hasMember(text, _)))
    // An attempt that is given up has most likely been billed.
    Map(
      outputType.name -> "string",
      FailureOptions.onNull.name -> "skip",
      FailureOptions.requestTimeout.name -> (if (mayQueue) "30m" else "10m"),
      FailureOptions.retryDeadline.name -> (if (mayQueue) "2h" else "20m")
    ) ++ Some(promptCache.name -> "off").filter(_ => cachesByParams)
  }

  override def checkOptions(settings: Settings): Unit = {
    refuseParams(settings, "messages", "system")("Write the options system and prompt.")
    refuseParams(settings, "model")("Set the option model.")
    refuseParams(settings, "stream")("Sluice reads each answer whole. Remove it.")
    if (settings.isSet(maxTokens))
      refuseParams(settings, "max_tokens", "max_completion_tokens", "max_output_tokens")(
        "So does maxTokens. Remove one."
      )
    if (settings.isSet(serviceTier)) refuseParams(settings, tierMember)("So does serviceTier. Remove one.")
  }

  override def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit = {
    super.checkInputs(inputs, settings)
    val used = Seq(system, prompt).flatMap(settings.get(_)).flatMap(Placeholders.in).map { placeholder =>
      val input = Placeholders.filling(placeholder, inputs, "{{ and }}")
      if (isAttached(input))
        refuse(s"${input.withType}, and goes along as an image, a PDF or audio. Leave {$placeholder} out.")
      input
    }
    val left = inputs.filterNot(input => used.contains(input) || isAttached(input))
    if (!settings.isSet(prompt) && inputs.forall(used.contains))
      refuse("The option system takes every feature, which leaves no message for the model. Write them in prompt.")
    val others = left.diff(left.find(isConversation).toSeq)
    val isOneText = !settings.isSet(prompt) && others.map(_.field.kind) == Vector(Type.Text)
    if (others.nonEmpty && !isOneText)
      refuse(
        s"The model would not see ${others.map(input => s"'${input.column}'").mkString(" and ")}. Write " +
          s"${others.map(input => s"{${input.field.name}}").mkString(" and ")} in the option prompt, or change the features."
      )
  }

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    def unfit(problem: String) = refuse(s"The outputType '${settings(outputType)}' $problem")
    val isStruct = outputs.head.name.nonEmpty
    for (field <- within(outputs); (what, cure) <- Inexpressible.get(field.kind))
      unfit(s"holds a $what, which no schema for a language model expresses. $cure")
    if (1 + outputs.map(levels).max > MostLevels) unfit(s"is more than $MostLevels levels deep. Make it flatter.")
    if (settings.isSet(labels) && (isStruct || outputs.head.valueType != Type.Text))
      unfit("does not go with labels. Take string for one label, or array<string> for any number of them.")
    if (settings(confidence) && !isOneLabel(outputs, settings))
      refuse(
        s"A confidence is that of one label, and the outputType '${settings(outputType)}' is none. Set labels with " +
          "outputType=string, or set outputType=boolean, or leave confidence and minConfidence out."
      )
    if (isStruct || outputs.head.kind != Type.Text || settings.isSet(labels))
      refuseParams(settings, schemaMember)("Sluice writes that from outputType and labels. Remove it, or those.")
  }
}

private[sluice] object ChatProtocol {
  private val MostLevels = 10
  private val MostLabels = 1000
  private val Flex = "flex"
  private val CacheMembers = Seq("cache_control", "prompt_cache_options")

  private val Inexpressible = Map(
    Type.Map -> ("map" -> "Take array<struct<key:string,value:string>>, and then map_from_entries."),
    Type.Binary -> ("binary" -> "Take a string."),
    Type.Json -> ("variant" -> "Name its members in a struct, or take a string."),
    Type.WallClock -> ("timestamp_ntz" -> "Take a timestamp or a string.")
  )

  private val labelList = new Kind[Vector[String]](
    s"""up to $MostLabels different labels, as a list with commas or in JSON, such as ["yes", "no, never"]""",
    text =>
      (if (text.startsWith("[")) Json.strings(text) else Kind.list.read(text))
        .filter(all => all.nonEmpty && all.size <= MostLabels && all.distinct == all)
  )

  val system: ProtocolKey[String] = ProtocolKey("system", Kind.verbatim)(
    "The system prompt, which is the instruction that the model gets before each row's messages. Like `prompt`, it " +
      "may hold `{column}`."
  )(_.setSystem(_))

  val prompt: ProtocolKey[String] = ProtocolKey("prompt", Kind.verbatim)(
    "The message that Sluice sends for each row, such as `Summarize: {body}`. Sluice replaces `{column}` with the " +
      "value of that feature. Write `{{` or `}}` for a literal brace. Without a prompt, the row's one text feature " +
      "is the message."
  )(_.setPrompt(_))

  val labels: ProtocolKey[Vector[String]] = ProtocolKey("labels", labelList)(
    "The answers that the model may give, such as `positive,negative`. The model chooses one of them, or any number " +
      "of them with `outputType=array<string>`."
  )((config, all) => config.setLabels(all.toArray))

  val confidence: ProtocolKey[Boolean] = ProtocolKey("confidence", Kind.boolean, "false")(
    "`true` fills `details.confidence` with the probability that the model gave to its answer, among the answers " +
      "that are allowed. It needs `labels` or `outputType=boolean`, and it turns `details` on."
  )(_.setConfidence(_))

  val maxTokens: ProtocolKey[Int] = ProtocolKey("maxTokens", Kind.whole(1, 100000000))(
    "The most tokens that the model may write for one answer. Without it, Sluice sends no cap, except that it sends " +
      "4096 with `anthropic`, which requires one."
  )((config, count) => config.setMaxTokens(count.toLong))

  val promptCache: ProtocolKey[String] = ProtocolKey("promptCache", Kind.oneOf("auto", "off"), "auto")(
    "If the rows' prompts start with the same text, `auto` asks the provider to keep that text in its prompt cache, " +
      "where that saves money. `off` never asks."
  )((config, mode) => config.setMarksPrompts(mode == "auto"))

  private val tierName =
    new Kind[String](
      "a tier's name, such as flex",
      text => Some(text.toLowerCase(Locale.ROOT)).filter(_.matches("[a-z_]+"))
    )

  val serviceTier: ProtocolKey[String] = ProtocolKey("serviceTier", tierName)(
    "The tier of service to ask the provider for, such as `flex`, which is slower and costs half as much. With " +
      "`flex`, the default of `requestTimeout` is `30m` and that of `retryDeadline` is `2h`."
  )(_.setServiceTier(_))

  def isOneLabel(outputs: Vector[Field], settings: Settings): Boolean =
    outputs.head.name.isEmpty && outputs.head.kind == (if (settings.isSet(labels)) Type.Text else Type.Bool)

  /** The fields, and all those in them. */
  def within(fields: Vector[Field]): Vector[Field] = fields.flatMap(field => field +: within(field.children))

  private def levels(field: Field): Int = field.children.map(levels(_) + 1).foldLeft(0)(math.max)

  def isAttached(input: InputColumn): Boolean = input.field.valueType == Type.Binary

  def isConversation(input: InputColumn): Boolean = input.field.list && Seq("role", "content").forall { name =>
    input.field.children.head.children.exists(member => member.name.equalsIgnoreCase(name) && member.kind == Type.Text)
  }
}

/** OpenAI's chat completions, which Azure, vLLM, Ollama and llama.cpp serve too. */
private[sluice] object OpenAiChatProtocol extends ChatProtocol("openai-chat", "response_format") {
  override def urlPattern: Option[String] = Some(".*/chat/completions/?")
  override def options: Seq[ProtocolKey[_]] = super.options :+ ChatProtocol.confidence

  override def batchRoute: Option[BatchRoute] = Some(
    BatchRoute.Files(
      "/chat/completions",
      Some((text, cap) => s""""messages":[{"role":"user","content":"$text"}],"max_completion_tokens":$cap""")
    )
  )

  override def checkOptions(settings: Settings): Unit = {
    if (settings(ChatProtocol.confidence))
      refuseParams(settings, "logprobs")("Sluice writes that to get a confidence. Remove it.")
    super.checkOptions(settings)
  }
}

/** OpenAI's responses. */
private[sluice] object OpenAiResponsesProtocol extends ChatProtocol("openai-responses", "text.format") {
  override def weakUrlPattern: Option[String] = Some(".*/responses/?")
  override def options: Seq[ProtocolKey[_]] = super.options :+ ChatProtocol.confidence

  override def batchRoute: Option[BatchRoute] = Some(
    BatchRoute.Files(
      "/responses",
      Some((text, cap) => s""""input":[{"role":"user","content":"$text"}],"max_output_tokens":$cap,"store":false""")
    )
  )

  override def checkOptions(settings: Settings): Unit = {
    refuseParams(settings, "input")("Write the options system and prompt.")
    refuseParams(settings, "max_tokens", "max_completion_tokens")("Set the option maxTokens.")
    if (settings(ChatProtocol.confidence))
      refuseParams(settings, "include")("Sluice writes that to get a confidence. Remove it.")
    refuseParams(settings, "background")("Sluice waits for each answer. Remove it.")
    super.checkOptions(settings)
  }
}

/** Anthropic's messages. */
private[sluice] object AnthropicProtocol extends ChatProtocol("anthropic", "output_config.format") {
  private val MostNullable = 16

  override def urlPattern: Option[String] = Some(".*/v1/messages/?")
  override def batchRoute: Option[BatchRoute] = Some(BatchRoute.Messages)

  override def checkOptions(settings: Settings): Unit = {
    if (settings.get(ChatProtocol.serviceTier).contains("flex"))
      refuse("Anthropic has no flex tier. Leave serviceTier out, or set it to auto or standard_only.")
    super.checkOptions(settings)
  }

  override def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    super.checkOutputs(outputs, settings)
    val nullable = ChatProtocol.within(outputs).count(field => field.name.nonEmpty && !field.required)
    if (nullable > MostNullable)
      refuse(
        s"The outputType has $nullable members that may be null, and Anthropic takes $MostNullable. Write NOT NULL " +
          "after those that every answer has."
      )
  }
}

/** Bedrock's one format for all its chat models. */
private[sluice] object BedrockConverseProtocol
    extends ChatProtocol("bedrock-converse", "outputConfig.textFormat", "serviceTier") {
  override def urlPattern: Option[String] = Some(".*/model/.+/converse/?")
  override def weakUrlPattern: Option[String] = Some(".*/converse/?")

  // The URL names the model.
  override def options: Seq[ProtocolKey[_]] = super.options.filter(_ ne model)

  // Bedrock would ignore these without a word.
  override def checkOptions(settings: Settings): Unit = {
    refuseParams(settings, "model", "modelId")("The URL names the model. Remove it.")
    refuseParams(settings, "max_tokens", "maxTokens")("Set the option maxTokens.")
    if (settings.isSet(ChatProtocol.maxTokens))
      refuseParams(settings, "inferenceConfig.maxTokens")("So does maxTokens. Remove one.")
    refuseParams(settings, "temperature", "top_p", "topP", "stop", "stopSequences")(
      """Bedrock reads it only like this: {"inferenceConfig": {"temperature": 0, "topP": 1, "stopSequences": ["."]}}."""
    )
    super.checkOptions(settings)
  }
}
