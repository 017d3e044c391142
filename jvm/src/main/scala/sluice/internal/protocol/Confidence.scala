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

  def check(settings: Settings, own: Set[String]): Unit =
    if (own(RoutingOptions.minConfidence.name) && !isAsked(settings))
      refuse(
        if (isOffered(settings)) "The option minConfidence needs a confidence. Leave confidence=false out."
        else
          s"The option minConfidence needs a confidence, which the protocol ${Protocols.of(settings).name} does not " +
            s"give. Leave it out, or use one of ${Protocols.readersOf(confidence).map(_.name).mkString(", ")}."
      )

  private def isOffered(settings: Settings) = Protocols.of(settings).options.contains(confidence)
}
