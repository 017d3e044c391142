package sluice.internal.security

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.options.{
  AllowedHosts,
  AwsOptions,
  FleetOptions,
  Proxies,
  SecurityOptions,
  ServiceUrl,
  Settings,
  Zones
}
import sluice.internal.protocol.Protocols

/** Where this executor's requests go, and how they get there. */
private[sluice] object ServiceConfig {
  def apply(settings: Settings, secrets: FilledSecrets): wire.ServiceConfigT = {
    // Sorted, so that scorers which list the same instances share a pool.
    val choices = Zones.choose(settings).sortBy(_.url.text)
    val config = of(settings, choices, alsoJvmTrust = false)
    config.setDeployment(settings.deployment)
    if (settings.isSet(SecurityOptions.allowHosts) && Protocols.of(settings).fillsPlaceholders) {
      AllowedHosts.requireDirect(settings)
      config.setTls(TlsFiles.read(settings, alsoJvmTrust = false))
    }
    for ((message, url) <- config.getUrls.zip(choices.map(_.url))) {
      message.setTarget(AwsOptions.target(settings, secrets.fill("the URL", url)))
      AwsOptions.scope(settings, url).foreach(message.setAwsScope)
    }
    // It may choose the model, and so belongs to the URL rather than to the credentials.
    settings.family(SecurityOptions.header).collect { case ("host", value) => value.read("header.host") }.foreach {
      host =>
        config.getUrls.foreach(_.setAuthority(host))
    }
    config
  }

  def ofTokenServer(settings: Settings, url: ServiceUrl, secrets: FilledSecrets): wire.ServiceConfigT = {
    val config = of(settings, Vector(Zones.Choice(url, fallback = false)), alsoJvmTrust = true)
    config.getUrls.head.setTarget(secrets.fill(SecurityOptions.oauthTokenUrl.name, url).target)
    config
  }

  def proxySecrets(settings: Settings, urls: Seq[ServiceUrl]): Seq[String] =
    urls
      .flatMap(Proxies.choose(settings, _).flatMap(_.login))
      .flatMap(login => Seq(login.password, login.encoded))
      .filter(_.nonEmpty)

  /** For a native call that takes a ServiceConfig, and may find a fault in its certificates. */
  def accepted[T](call: => T): T =
    try call
    catch { case e: IllegalArgumentException => throw new SluiceException("configuration", None, e.getMessage) }

  private def of(settings: Settings, choices: Vector[Zones.Choice], alsoJvmTrust: Boolean) = {
    val config = new wire.ServiceConfigT
    config.setUrls(choices.map(choice => toWire(settings, choice.url, choice.fallback)).toArray)
    config.setMaxConnectionAgeMs(settings(FleetOptions.maxConnectionAge))
    config.setResolveIntervalMs(settings(FleetOptions.resolveInterval))
    if (choices.exists(_.url.isSecure)) config.setTls(TlsFiles.read(settings, alsoJvmTrust))
    config
  }

  private def toWire(settings: Settings, url: ServiceUrl, fallback: Boolean) = {
    val message = new wire.UrlT
    message.setHost(url.host)
    message.setPort(url.port)
    message.setAuthority(url.authority)
    message.setDisplay(url.display)
    message.setFallback(fallback)
    message.setSecure(url.isSecure)
    Proxies.choose(settings, url).foreach { proxy =>
      message.setProxyHost(proxy.address.host)
      message.setProxyPort(proxy.address.port)
      proxy.login.foreach(login => message.setProxyAuthorization(s"Basic ${login.encoded}"))
    }
    message
  }
}
