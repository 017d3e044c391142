package sluice.internal.options

import java.util.Locale

import scala.util.Try

import sluice.SluiceException
import sluice.internal.options.SecurityOptions._

/** The option `allowHosts`, and what may be sent to its hosts. The engine's `AllowedHosts` applies it to each request. */
private[sluice] object AllowedHosts {
  private val Entry = """(?i)(https?://)?(\*\.)?([^*/?#{}]+)""".r

  /** Any other header may be a credential. The engine's `Exchange` has the same. */
  private val ForAnyHost = ("accept accept-encoding accept-language content-encoding content-type from " +
    "idempotency-key if-modified-since if-none-match range referer user-agent").split(' ').toSet

  val kind: Kind[Vector[String]] = Kind.list.where(
    "hosts with commas between them, such as cdn.example,*.images.example,http://files:8080, or * for all public ones"
  )(all => all.nonEmpty && all.forall(entry => entry == "*" || urlOf(entry).isDefined))

  def isForAnyHost(header: String): Boolean = ForAnyHost(header.toLowerCase(Locale.ROOT))

  /** With a column of URLs, where the credentials go: the one entry without a `*`. */
  def ownOrigin(settings: Settings): Option[String] = own(settings).map(_.origin)

  /** The same, if a row's URL there gets something that no other does. */
  def originWithCredentials(settings: Settings): Option[String] =
    ownOrigin(settings).filter(_ => settings.urls.exists(_.isColumn) && credentials(settings).nonEmpty)

  /** The entries for the engine. A certificate or a body cannot be left out of a request as a header can, so with a
    * secret there, a row may not choose another scheme or port either.
    */
  def admitted(settings: Settings, bodyHasSecret: Boolean): Vector[String] =
    own(settings)
      .filter(_ => settings.urls.exists(_.isColumn) && (bodyHasSecret || settings.isSet(certFile)))
      .fold(entries(settings))(url => Vector(url.origin.stripSuffix(s":${url.port}") + s":${url.port}"))

  def check(settings: Settings): Unit = {
    val hasColumn = settings.urls.exists(_.isColumn)
    if (hasColumn && settings.urls.size > 1) refuse("A column of URLs cannot be one of several URLs. Give it alone.")
    if (hasColumn && entries(settings).isEmpty)
      refuse(
        "A column of URLs needs allowHosts: the hosts that a row may name, such as cdn.example or *.cdn.example, " +
          "or * for every public address."
      )
    if (hasColumn && (settings.isSet(AwsOptions.awsService) || settings.values.contains("header.host")))
      refuse(
        "With a column of URLs, no request is signed and each has its own Host. Leave out awsService and header.Host."
      )
    for (option <- credentials(settings).headOption if hasColumn && ownOrigin(settings).isEmpty)
      refuse(
        s"The option $option may be a credential, which goes only to the host that it was given for. Name exactly one " +
          "host without a * in allowHosts, or leave the option out."
      )
    if (settings.isSet(certFile) && hasOthers(settings))
      refuse("The client's certificate would be shown to each host in allowHosts. Use one scorer for each host.")
  }

  /** Whether a request may go to a host that is not the scorer's own. */
  def hasOthers(settings: Settings): Boolean =
    entries(settings).size > (if (settings.urls.exists(_.isColumn)) ownOrigin(settings).size else 0)

  /** On an executor. Behind a proxy, the address that is connected to could not be judged. */
  def requireDirect(settings: Settings): Unit =
    for {
      entry <- entries(settings)
      scheme <- if (entry.contains("://")) Seq("") else Seq("http://", "https://")
      url <- urlOf(scheme + entry.replace("*", "any")) if Proxies.choose(settings, url).isDefined
    } throw new SluiceException(
      "configuration",
      None,
      s"allowHosts has $entry, which would be reached through a proxy, where its address cannot be checked. " +
        "If the executors can reach it directly, put it into noProxy."
    )

  private def entries(settings: Settings) = settings.get(allowHosts).getOrElse(Vector.empty)

  private def own(settings: Settings): Option[ServiceUrl] = entries(settings).filterNot(_.contains('*')) match {
    case Seq(only) => urlOf(only)
    case _ => None
  }

  /** The options that only the scorer's own host gets. */
  private def credentials(settings: Settings) =
    authorizations(settings) ++ settings.family(header).map(_._1).filterNot(isForAnyHost).map(header.name + _)

  private def urlOf(entry: String): Option[ServiceUrl] = entry match {
    case Entry(scheme, _, host) =>
      Try(ServiceUrl(Option(scheme).getOrElse("https://") + host.stripSuffix("."))).toOption
    case _ => None
  }
}
