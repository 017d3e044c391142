package sluice.internal

import sluice.internal.options.{FleetOptions, ServiceUrl, Settings, Zones}

/** Where this executor's requests go, and how they get there. */
private[sluice] object ServiceConfig {
  def apply(settings: Settings): wire.ServiceConfigT = {
    val config = new wire.ServiceConfigT
    config.setUrls(Zones.choose(settings).map(choice => toWire(choice.url, choice.fallback)).toArray)
    config.setMaxConnectionAgeMs(settings(FleetOptions.maxConnectionAge))
    config.setResolveIntervalMs(settings(FleetOptions.resolveInterval))
    config
  }

  private def toWire(url: ServiceUrl, fallback: Boolean) = {
    val message = new wire.UrlT
    message.setHost(url.host)
    message.setPort(url.port)
    message.setAuthority(url.authority)
    message.setTarget(url.target)
    message.setDisplay(url.display)
    message.setFallback(fallback)
    message
  }
}
