package sluice.internal.options

import java.nio.charset.StandardCharsets.UTF_8
import java.util.{Base64, Locale}
import java.util.regex.Pattern

import scala.util.Try

import sluice.SluiceException
import sluice.internal.options.SecurityOptions._

/** Decides which proxy, if any, an executor uses for a URL. It never asks DNS. */
private[sluice] object Proxies {
  final case class Address(host: String, port: Int)

  final class Login(user: String, val password: String) {
    val encoded: String = Base64.getEncoder.encodeToString(s"$user:$password".getBytes(UTF_8))
  }

  final case class Choice(address: Address, login: Option[Login])

  // The JVM never sends these to the proxy of its properties.
  private val Loopback = Seq("localhost", "127.*", "::1")

  val address: Kind[Address] = new Kind(
    "like http://proxy:3128, with any login in proxyUser and proxyPassword",
    text =>
      Try(ServiceUrl(if (text.contains("://")) text else s"http://$text")).toOption
        .filter(url => url.scheme == "http" && url.target == "/")
        .map(url => Address(url.host, url.port))
  )

  def choose(
      settings: Settings,
      url: ServiceUrl,
      property: String => Option[String] = sys.props.get
  ): Option[Choice] = {
    def jvm(name: String) = property(s"${url.scheme}.$name").map(_.trim).filter(_.nonEmpty)
    val isExempt = settings.get(noProxy).map(_.flatMap(_.split("[|\\s]+")).exists(covers(_, url))).getOrElse {
      val listed = property("http.nonProxyHosts").map(_.split('|').toSeq.map(_.trim).filter(_.nonEmpty))
      val implied = if (settings.isSet(proxy) || listed.exists(_.isEmpty)) Nil else Loopback
      (listed.getOrElse(Nil) ++ implied).exists(matches(_, url.host))
    }
    def ownLogin = settings.get(proxyUser).map { user =>
      new Login(user.read(proxyUser.name), settings.get(proxyPassword).fold("")(_.read(proxyPassword.name)))
    }
    def ofJvm = jvm("proxyHost").map { host =>
      val port = jvm("proxyPort").getOrElse(if (url.isSecure) "443" else "80")
      val found = address.read(if (host.contains(':') && !host.startsWith("[")) s"[$host]:$port" else s"$host:$port")
      def problem = s"The JVM's ${url.scheme}.proxyHost and ${url.scheme}.proxyPort must be a host alone and a port."
      val login = ownLogin.orElse(jvm("proxyUser").map(new Login(_, jvm("proxyPassword").getOrElse(""))))
      Choice(found.getOrElse(throw new SluiceException("configuration", None, problem)), login)
    }
    if (isExempt) None else settings.get(proxy).map(Choice(_, ownLogin)).orElse(ofJvm)
  }

  /** As in the usual `no_proxy`, a name stands for its subdomains too. */
  private def covers(entry: String, url: ServiceUrl): Boolean = {
    val name = entry.stripSuffix(s":${url.port}").stripPrefix("*.").stripPrefix(".")
    matches(name, url.host) || matches(s"*.$name", url.host) || AddressRange.covers(entry, url.host)
  }

  private def matches(pattern: String, host: String): Boolean = {
    val bare = pattern.toLowerCase(Locale.ROOT).stripPrefix("[").stripSuffix("]")
    host.matches(bare.split("\\*", -1).map(Pattern.quote).mkString(".*"))
  }
}
