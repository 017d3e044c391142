package sluice.internal.stream

import sluice.internal.host.Host
import sluice.internal.lease.JobLimits
import sluice.internal.options.{
  refuse,
  AllowedHosts,
  AwsOptions,
  CacheOptions,
  FlowOptions,
  Reference,
  SecurityOptions,
  ServiceUrl,
  Settings,
  Zones
}
import sluice.internal.protocol.{BatchRoute, Confidence, ProtocolOptions, Protocols}
import sluice.internal.security.OptionSecrets

/** Merges a scorer's options with the Spark configuration, and checks them together. */
private[sluice] object SettingsResolver {
  private val Prefix = "spark.sluice."

  /** Keys under it define SQL functions, and are no options. */
  val FunctionPrefix: String = Prefix + "function."

  def startsWith(key: String, prefix: String): Boolean = key.regionMatches(true, 0, prefix, 0, prefix.length)

  def resolve(urls: Vector[String], chosen: Map[String, String]): Settings =
    resolve(urls, chosen, Host.current.configuration)

  def resolve(
      urls: Vector[String],
      chosen: Map[String, String],
      configuration: Map[String, String],
      hasText: => Boolean = false
  ): Settings = {
    // A saved pipeline's values have not been checked yet.
    for ((name, value) <- chosen) OptionTable.checked(name, value)
    val configured = configuration.collect {
      case (name, value) if startsWith(name, Prefix) && !startsWith(name, FunctionPrefix) =>
        try OptionTable.checkedInPublic(name.drop(Prefix.length), value)
        catch { case e: IllegalArgumentException => refuse(s"$name: ${e.getMessage}") }
    }
    derive(urls.map(ServiceUrl(_)), chosen, configured, hasText).copy(scorerId = Settings.scorerId(urls, chosen))
  }

  /** @param configured
    *   options that are meant for other scorers too, and so need not have an effect on this one
    */
  def derive(
      parsed: Vector[ServiceUrl],
      chosen: Map[String, String],
      configured: Map[String, String],
      hasText: => Boolean
  ): Settings = {
    val inForce = configured.filterNot { case (name, value) => AwsOptions.outranks(parsed, chosen.keySet, name, value) }
    // The configuration may have what a saved pipeline has left out.
    val own = chosen.filterNot { case (name, value) => value == Reference.Unsaved && inForce.contains(name) }
    val stated =
      BatchRoute.settled(Protocols.settled(Settings(parsed, inForce ++ own), chosen.keySet, hasText), chosen.keySet)
    OptionSecrets.check(stated)
    Zones.check(stated)
    SecurityOptions.check(stated)
    AllowedHosts.check(stated)
    AwsOptions.check(stated, chosen.keySet)
    CacheOptions.check(stated, chosen.keySet)
    FlowOptions.check(stated)
    val settings = stated.copy(
      defaults = Protocols.of(stated).defaults(stated) ++ Confidence.defaults(stated),
      jarWasAdded = Host.current.jarWasAdded
    )
    ProtocolOptions.check(settings, chosen.keySet)
    JobLimits.leaseClientFor(settings)
    Host.current.relayAnswers()
    settings
  }
}
