package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.options.{
  refuse,
  FailureOptions,
  FlowOptions,
  Key,
  KeyGroup,
  PriceOptions,
  SecurityOptions,
  Settings
}

/** The options of all protocols together: their list, their checks, and their way to the codec. */
private[sluice] object ProtocolOptions extends KeyGroup("Protocol and output") {
  private val readBySome: Vector[Key[Any]] = Protocols.all.flatMap(_.options).distinct

  override val keys: Vector[Key[Any]] =
    Vector[Key[Any]](Protocols.option, SharedOptions.outputType) ++ SharedOptions.readByAll ++ readBySome

  /** Refuses what the protocol would ignore. Only the scorer's `own` options count, since those of the Spark
    * configuration are meant for every scorer.
    */
  def check(settings: Settings, own: Set[String]): Unit = {
    val protocol = Protocols.of(settings)
    Confidence.check(settings, own)
    val checkedHere = readBySome.filter(_ ne ChatProtocol.confidence)
    for (key <- checkedHere if own(key.name) && !Protocols.readersOf(key).contains(protocol)) {
      val readers = Protocols.readersOf(key).map(_.name).mkString(", ")
      refuse(s"The option ${key.name} is for $readers, but the protocol is ${protocol.name}. Set protocol.")
    }
    for (key <- FlowOptions.inTokens if own(key.name) && !protocol.countsTokens) {
      val cure = if (PriceOptions.keys.contains(key)) s"Set ${PriceOptions.request.name}." else "Limit its requests."
      refuse(s"The option ${key.name} counts tokens, and the protocol ${protocol.name} has none. $cure")
    }
    PriceOptions.check(settings, own, protocol.countsTokens)
    for (name <- settings.urls.flatMap(_.placeholders) if !protocol.fillsPlaceholders)
      refuse(s"The URL holds {$name}, which the protocol ${protocol.name} does not fill. Leave protocol out.")
    if (own(SecurityOptions.allowHosts.name) && !protocol.fillsPlaceholders)
      refuse(s"The option allowHosts is for rest, but the protocol is ${protocol.name}. Set protocol.")
    if (own(SharedOptions.method.name) && settings(SharedOptions.method) == "HEAD" && !protocol.fillsPlaceholders)
      refuse(s"A HEAD has no body, in which the protocol ${protocol.name} sends its rows. Set protocol=rest.")
    protocol.checkOptions(settings)
  }

  def config(settings: Settings): wire.ProtocolConfigT = {
    val protocol = Protocols.of(settings)
    val config = new wire.ProtocolConfigT
    config.setName(protocol.name)
    config.setStatesOnNull(settings.isSet(FailureOptions.onNull))
    SharedOptions.readByAll.foreach(_.copyTo(config, settings))
    protocol.options.foreach(_.copyTo(config, settings))
    protocol.configure(config, settings)
    config
  }
}
