package sluice.internal.options

import java.net.{URI, URISyntaxException}
import java.util.Locale

/** A validated URL.
  *
  * @param target
  *   the path and the query, percent-encoded
  */
private[sluice] final case class ServiceUrl(scheme: String, host: String, port: Int, target: String) {
  def authority: String = {
    val name = if (host.contains(':')) s"[$host]" else host
    if (ServiceUrl.defaultPorts(scheme) == port) name else s"$name:$port"
  }

  def isSecure: Boolean = scheme == "https"

  def path: String = target.takeWhile(_ != '?')

  def text: String = s"$scheme://$authority$target"

  /** Without the query, which may hold a key. */
  def display: String = s"$scheme://$authority$path"

  override def toString: String = display
}

private[sluice] object ServiceUrl {
  private val defaultPorts = Map("http" -> 80, "https" -> 443)

  // URI's own parser gives no host for a name with an underscore, which Docker Compose hands out.
  private val Authority = """(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?""".r

  /** Errors quote no part of the text that might hold a credential. */
  def apply(text: String): ServiceUrl = {
    def refuse(problem: String) =
      throw new IllegalArgumentException(s"The URL $problem. Write it like http://models:8099/score.")
    val uri =
      try new URI(new URI(Option(text).getOrElse(refuse("is null")).trim).toASCIIString)
      catch { case e: URISyntaxException => refuse(s"is malformed at character ${e.getIndex + 1}: ${e.getReason}") }
    val scheme = Option(uri.getScheme).map(_.toLowerCase(Locale.ROOT)).filter(defaultPorts.contains).getOrElse {
      refuse(s"must start with ${defaultPorts.keys.map(_ + "://").mkString(" or ")}")
    }
    Option(uri.getRawAuthority).getOrElse("") match {
      case Authority(address, name, digits) =>
        val port = Option(digits).fold(defaultPorts(scheme))(_.toInt)
        if (port < 1 || port > 65535) refuse("must have a port from 1 to 65535")
        val path = if (uri.getRawPath.isEmpty) "/" else uri.getRawPath
        val host = Option(address).getOrElse(name).toLowerCase(Locale.ROOT)
        ServiceUrl(scheme, host, port, path + Option(uri.getRawQuery).fold("")("?" + _))
      case other if other.contains('@') => refuse("must not hold a user name or a password")
      case _ => refuse("has no valid host and port")
    }
  }
}
