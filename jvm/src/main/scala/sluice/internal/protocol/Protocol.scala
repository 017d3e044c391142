package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{refuse, FlowOptions, ServiceUrl, Settings}
import sluice.internal.text.Json

/** All that the driver knows of a wire format, since it never loads the codec of the same name.
  *
  * A descriptor names no Spark class, because the typed route runs without Spark. Its checks refuse with an
  * IllegalArgumentException. Those of inputs and outputs run for DataFrames, whose columns the user chooses.
  */
private[sluice] abstract class Protocol(val name: String) {

  /** A regular expression for the whole path of the URLs that choose this protocol without the option. */
  def urlPattern: Option[String] = None

  def isShownBy(url: ServiceUrl): Boolean = url.placeholders.isEmpty && urlPattern.exists(url.path.matches)

  /** Like `urlPattern`, for paths that a `raw` server may have too. They count only for a scorer that `raw` would refuse. */
  def weakUrlPattern: Option[String] = None

  /** What it reads beyond [[SharedOptions.readByAll]]: its own options, shared ones, or another protocol's. */
  def options: Seq[ProtocolKey[_]]

  /** Other defaults than the declared ones, for any option, by its name. */
  def defaults(stated: Settings): Map[String, String] = Map.empty

  /** More of them, for a DataFrame with these features. */
  def defaultsFor(inputs: Vector[Field]): Map[String, String] = Map.empty

  def checkOptions(settings: Settings): Unit = ()

  /** Tells the codec what no option of its own does. */
  def configure(config: wire.ProtocolConfigT, settings: Settings): Unit = ()

  /** Whether its codec fills `{column}` in a URL. */
  def fillsPlaceholders: Boolean = false

  /** The headers that its codec writes for each row, by name. */
  def headerTemplates(settings: Settings): Vector[(String, String)] = Vector.empty

  /** What to ask for, where a server must be asked. */
  def replyMediaType(settings: Settings): Option[String] =
    Some("application/json").filter(_ => settings(JsonProtocol.replyFormat) == "json")

  /** Whether a feature or an output can have this type. */
  def carries(field: Field): Boolean = true

  /** Features are sent by name, unless this is overridden. */
  def checkInputs(inputs: Vector[InputColumn], settings: Settings): Unit =
    inputs.groupBy(_.field.name).find(_._2.size > 1).foreach { case (sentAs, same) =>
      refuse(
        s"The features ${same.map(_.column).mkString(" and ")} would both be sent as '$sentAs'. " +
          "Leave one out, or rename it with the option sendAs.COLUMN."
      )
    }

  /** @param outputs
    *   what `outputType` asks for: one field with an empty name, or the fields of a struct
    */
  def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = ()

  /** Whether `outputType` may be a struct. */
  def hasNamedOutputs: Boolean = true

  /** Whether a null feature is a missing value, rather than a bad row. */
  def sendsNulls: Boolean = true

  /** Whether a null in the feature of this name leaves no request to make, whatever `onNull` says. */
  def needsValue(feature: String, settings: Settings): Boolean = false

  /** Whether an untyped feature, such as a CSV file's, is text even where it looks like a number. */
  def prefersText(feature: String, settings: Settings): Boolean = false

  def timestamps: Timestamps = Timestamps.InUtc

  /** Whether a row of floats, or of doubles, is sent just as one list of them is. */
  def packsScalars: Boolean = false

  /** Whether its replies say how many tokens they used. */
  def countsTokens: Boolean = false

  /** None where its providers have no batch API that Sluice knows. */
  def batchRoute: Option[BatchRoute] = None

  /** Whether two accounts may get different answers to one request, so that a cache must keep them apart. */
  def answersByAccount: Boolean = false

  /** For `check`: the members of a JSON reply that may hold the results, where no option says. */
  def resultKeys: Seq[String] = Nil

  final def takesReplyPath: Boolean = options.contains(JsonProtocol.replyPath)

  /** Whether a request is one row, with no list around it. */
  def sendsBareRow(settings: Settings): Boolean = settings(SharedOptions.singleRow)

  /** For an estimate. Where the batch size is tuned, this is a usual one. */
  def rowsInRequest(inputs: Vector[Field], settings: Settings): Int =
    if (sendsBareRow(settings)) 1 else Some(settings(FlowOptions.batchSize)).filter(_ > 0).getOrElse(1000)

  /** For an estimate: whether the options show that each row takes several requests. */
  def followsUp(settings: Settings): Boolean = false

  /** For an estimate: the feature in which the rows of a request are equal. */
  def groupedBy(inputs: Vector[Field]): Option[Int] = None

  protected final def refuseParams(settings: Settings, members: String*)(cure: String): Unit =
    for (text <- settings.get(SharedOptions.params); member <- members if Json.hasMember(text, member))
      refuse(s"The option params sets '$member'. $cure")
}
