package sluice.internal.options

import java.net.{URI, URISyntaxException}
import java.util.Locale

/** A validated URL, or a `{column}` of URLs, which is all `target` and has no host.
  *
  * @param target
  *   the path and the query, percent-encoded but for each `{column}` and each reference
  */
private[sluice] final case class ServiceUrl(scheme: String, host: String, port: Int, target: String) {
  def authority: String = {
    val name = if (host.contains(':')) s"[$host]" else host
    if (ServiceUrl.defaultPorts.get(scheme).forall(_ == port)) name else s"$name:$port"
  }

  def isColumn: Boolean = host.isEmpty

  def origin: String = if (isColumn) "" else s"$scheme://$authority"

  def isSecure: Boolean = scheme == "https"

  def path: String = target.take(Reference.blanked(target).takeWhile(_ != '?').stripSuffix("{").length)

  def placeholders: Vector[String] =
    ServiceUrl.Placeholder.findAllMatchIn(Reference.blanked(target)).map(_.group(1)).toVector

  def text: String = origin + target

  def secrets: SecretText = SecretText.ofUrl(text)

  /** Without the query, and without a key in the path. */
  def display: String = SecretText.ofUrl(origin + path).masked

  override def toString: String = display
}

private[sluice] object ServiceUrl {
  private val defaultPorts = Map("http" -> 80, "https" -> 443)

  // URI's own parser gives no host for a name with an underscore, which Docker Compose hands out.
  private val Authority = """(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?""".r

  private val Placeholder = """\{((?i:file):[^{}]+|\??[^{}/?#]+)\}""".r
  private val Column = """\s*(\{[^{}/?#:+=*]+\})\s*""".r

  /** Several URLs between commas, which a URL may hold too. */
  def split(text: String): Vector[String] = text.split("(?i),(?=\\s*https?://)").toVector

  /** Errors quote no part of the text that might hold a credential. */
  def apply(text: String): ServiceUrl = text match {
    case Column(whole) => ServiceUrl("", "", 0, whole)
    case _ => withHost(text)
  }

  private def withHost(text: String): ServiceUrl = {
    def refuse(problem: String) =
      throw new IllegalArgumentException(s"The URL $problem. Write it like http://models:8099/score.")
    val trimmed = Option(text).getOrElse(refuse("is null")).trim
    def refuseScheme() = refuse(s"must start with ${defaultPorts.keys.map(_ + "://").mkString(" or ")}")
    if (trimmed.startsWith("{"))
      refuse("may be a {column} of URLs, but with nothing beside it. Join the parts in Spark")
    if (!trimmed.contains("://")) refuseScheme()
    // Such a name is likely the secret itself, put there by a shell, and messages quote a placeholder.
    if ("(?i)\\{(env|file):".r.findFirstIn(Reference.blanked(trimmed)).nonEmpty)
      refuse("has an {env:NAME} whose name is not letters, digits and underscores, or a {file:PATH} without a path")
    // URI takes no braces, so a word that the text lacks stands in for each placeholder.
    val mask = Iterator.from(0).map(n => s"z${n}y").find(word => !trimmed.contains(word)).get
    def restored(masked: String) = {
      val placeholders = Placeholder.findAllIn(trimmed)
      masked.split(mask, -1).reduce(_ + placeholders.next() + _)
    }
    val uri =
      try new URI(new URI(Placeholder.replaceAllIn(trimmed, mask)).toASCIIString)
      catch {
        case e: URISyntaxException =>
          refuse(s"is malformed at character ${restored(e.getInput.take(e.getIndex)).length + 1}: ${e.getReason}")
      }
    val scheme =
      Option(uri.getScheme).map(_.toLowerCase(Locale.ROOT)).filter(defaultPorts.contains).getOrElse(refuseScheme())
    Option(uri.getRawAuthority).getOrElse("") match {
      case authority if authority.contains(mask) =>
        refuse("may have a {column} or a secret only in its path and its query")
      case Authority(address, name, digits) =>
        val port = Option(digits).fold(defaultPorts(scheme))(_.toInt)
        if (port < 1 || port > 65535) refuse("must have a port from 1 to 65535")
        val path = if (uri.getRawPath.isEmpty) "/" else uri.getRawPath
        val host = Option(address).getOrElse(name).toLowerCase(Locale.ROOT)
        ServiceUrl(scheme, host, port, restored(path + Option(uri.getRawQuery).fold("")("?" + _)))
      case other if other.contains('@') => refuse("must not hold a user name or a password")
      case _ => refuse("has no valid host and port")
    }
  }
}
