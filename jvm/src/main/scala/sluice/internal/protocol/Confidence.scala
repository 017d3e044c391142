package sluice.internal.protocol

import sluice.internal.options.{refuse, RoutingOptions, Settings}
import sluice.internal.protocol.ChatProtocol.confidence

/** Which scorers ask for a confidence: those with that option, or with `minConfidence`, whose protocol has one. */
private[sluice] object Confidence {
  val name: String = confidence.name

  def isAsked(settings: Settings): Boolean = isOffered(settings) && settings(confidence)

  /** `minConfidence` alone adds no column. */
  def isShown(settings: Settings): Boolean = isAsked(settings) && settings.isSet(confidence)

  def least(settings: Settings): Option[Double] =
    settings.get(RoutingOptions.minConfidence).filter(_ => isAsked(settings))

  def defaults(stated: Settings): Map[String, String] =
    Map(name -> "true").filter(_ => stated.isSet(RoutingOptions.minConfidence))

  /** A language model is refused even if only the Spark configuration asks, since its labels would pass unchecked. */
  def check(settings: Settings, own: Set[String]): Unit = {
    val (protocol, hasLeast) = (Protocols.of(settings), own(RoutingOptions.minConfidence.name))
    val isMeant = hasLeast || own(name) || protocol.options.contains(ChatProtocol.labels)
    if (hasLeast && !settings(confidence))
      refuse("The option minConfidence needs a confidence. Leave confidence=false out.")
    if (settings(confidence) && isMeant && !isOffered(settings))
      refuse(
        s"The protocol ${protocol.name} gives no probabilities, so Sluice cannot tell how sure an answer is. Leave " +
          "confidence and minConfidence out, or take a model with one of the protocols " +
          Protocols.readersOf(confidence).map(_.name).mkString("", ", ", ".")
      )
  }

  private def isOffered(settings: Settings) = Protocols.of(settings).options.contains(confidence)
}
