package sluice.internal.options

import java.util.Locale

import scala.util.Try

private[sluice] object SecurityOptions extends KeyGroup("HTTPS, credentials and proxies") {
  private val path =
    Kind.text.where("a file's path, not its content")(text => Secret.isOneLine(text) && !text.contains("-----BEGIN"))
  private val url = new Kind(
    "a URL such as https://login/oauth2/token",
    text => Try(ServiceUrl(text)).toOption.filter(_.placeholders.isEmpty)
  )

  val caFile: Key[String] = key("caFile", path)(
    "A file of the certificates that Sluice trusts in place of the JVM's trust store. Like every file in this table, " +
      "it must be at that path on the executors."
  )
  val certFile: Key[String] = key("certFile", path)(
    "A PEM file with the client's certificate and its chain."
  )
  val keyFile: Key[String] = key("keyFile", path)(
    "A PEM file with the client's private key. Without it, Sluice reads the key from `certFile`."
  )
  val keyPassword: Key[Secret] = key("keyPassword", Secret.kind, secret = true)(
    "The password of the client's private key, if that is encrypted. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val header: Key[Secret] = key("header.", Secret.kind, secret = true)(
    "Adds the header NAME to every request, as in `header.X-Team=risk`. Give the value itself, `env:NAME` or " +
      "`file:PATH`. To fill in only a part of the value, write `{env:NAME}` or `{file:PATH}` within it. With `rest`, " +
      "`{column}` fills in a feature."
  )
  val bearerToken: Key[Secret] = key("bearerToken", Secret.kind, secret = true)(
    "The token that Sluice sends in the header `Authorization: Bearer`. Give the value itself, `env:NAME` to read an " +
      "environment variable, or `file:PATH` to read a file."
  )
  val basicUser: Key[Secret] = key("basicUser", Secret.kind, secret = true)(
    "The user name for basic authentication. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val basicPassword: Key[Secret] = key("basicPassword", Secret.kind, secret = true)(
    "The password for basic authentication. Give the value itself, `env:NAME` or `file:PATH`. Without it, the " +
      "password is empty."
  )
  val oauthTokenUrl: Key[ServiceUrl] = key("oauthTokenUrl", url, secret = true)(
    "The URL at which Sluice gets bearer tokens with OAuth 2 client credentials. It needs `oauthClientId` and " +
      "`oauthClientSecret`."
  )
  val oauthClientId: Key[Secret] = key("oauthClientId", Secret.kind)(
    "The OAuth client's id. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val oauthClientSecret: Key[Secret] = key("oauthClientSecret", Secret.kind, secret = true)(
    "The OAuth client's secret. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val oauthScope: Key[String] = key("oauthScope", Kind.text)(
    "The OAuth scopes that Sluice asks for, with spaces between them. With `googleKeyFile`, the default is all of " +
      "Google Cloud."
  )
  val oauthParam: Key[Secret] = key("oauthParam.", Secret.kind, secret = true)(
    "Adds the parameter NAME to the request for an OAuth token, as in `oauthParam.audience`. Give the value itself, " +
      "`env:NAME` or `file:PATH`."
  )
  val googleKeyFile: Key[String] = key("googleKeyFile", path, secret = true)(
    "The JSON key file of a Google service account. Sluice uses it to get bearer tokens."
  )
  val allowHosts: Key[Vector[String]] = key("allowHosts", AllowedHosts.kind)(
    "The hosts that `rest` may send requests to when a URL comes from a row or from a link in a reply. Write " +
      "`cdn.example` for one host, `*.cdn.example` for its subdomains, or `*` for every public address. A host may " +
      "have a private address only if you name it without a `*`."
  )
  val proxy: Key[Proxies.Address] = key("proxy", Proxies.address, secret = true)(
    "The HTTP proxy that requests go through, such as `http://proxy:3128`. Without it, Sluice uses the JVM's " +
      "`https.proxyHost` or `http.proxyHost`."
  )
  val noProxy: Key[Vector[String]] = key("noProxy", Kind.list)(
    "The hosts that Sluice reaches without the proxy, such as `models,.corp.example,10.0.0.0/8`, or `*` for all " +
      "hosts. Without it, Sluice uses the JVM's `http.nonProxyHosts`."
  )
  val proxyUser: Key[Secret] = key("proxyUser", Secret.kind)(
    "The user name for the proxy's basic authentication. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val proxyPassword: Key[Secret] = key("proxyPassword", Secret.kind, secret = true)(
    "The password for the proxy. Give the value itself, `env:NAME` or `file:PATH`."
  )

  private val HeaderName = """[\w!#$%&'*+.^`|~-]+"""

  /** The one spelling of a header's name. A bad name is not quoted, since it may be a whole header line. */
  def headerName(name: String): String = name.toLowerCase(Locale.ROOT) match {
    case _ if !name.matches(HeaderName) =>
      refuse("A header's name has only letters, digits and signs such as '-'. Write it like header.X-Api-Key=VALUE.")
    case own @ ("content-length" | "transfer-encoding") => refuse(s"The header $own is Sluice's own. Leave it out.")
    case "proxy-authorization" => refuse("In place of the header Proxy-Authorization, set proxyUser and proxyPassword.")
    case lower => lower
  }

  /** The options that set the Authorization header. */
  val Authorizations: Seq[String] =
    Seq(bearerToken.name, basicUser.name, oauthTokenUrl.name, googleKeyFile.name, "header.authorization")

  /** Whether bearer tokens come from a token server. */
  def fetchesTokens(settings: Settings): Boolean = settings.isSet(oauthTokenUrl) || settings.isSet(googleKeyFile)

  def authorizations(settings: Settings): Seq[String] = Authorizations.filter(settings.values.contains)

  def check(settings: Settings): Unit = {
    settings.require(keyFile, certFile)
    settings.require(keyPassword, certFile)
    settings.require(proxyPassword, proxyUser)
    settings.require(basicPassword, basicUser)
    settings.require(oauthTokenUrl, oauthClientId, oauthClientSecret)
    Seq[Key[Any]](oauthClientId, oauthClientSecret, oauthParam).foreach(settings.require(_, oauthTokenUrl))
    if (!fetchesTokens(settings)) settings.require(oauthScope, oauthTokenUrl)
    val written =
      Map[String, Key[Any]]("client_id" -> oauthClientId, "client_secret" -> oauthClientSecret, "scope" -> oauthScope)
    for ((name, _) <- settings.family(oauthParam); option <- written.get(name) if settings.isSet(option))
      refuse(s"The options ${oauthParam.name}$name and ${option.name} set the same thing. Keep only ${option.name}.")
    val rivals = authorizations(settings)
    if (rivals.size > 1) refuse(s"The options ${rivals.mkString(" and ")} each set the Authorization header. Keep one.")
  }
}
