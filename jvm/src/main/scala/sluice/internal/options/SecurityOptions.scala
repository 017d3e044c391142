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
    "The certificates to trust, in place of the JVM's trust store. A path on the executors, like all files here."
  )
  val certFile: Key[String] = key("certFile", path)(
    "The client's certificate and its chain, as PEM."
  )
  val keyFile: Key[String] = key("keyFile", path)(
    "The client's private key, as PEM. Without it, the key is read from `certFile`."
  )
  val keyPassword: Key[Secret] = key("keyPassword", Secret.kind, secret = true)(
    "The password of an encrypted key, `env:NAME` or `file:PATH`."
  )
  val header: Key[Secret] = key("header.", Secret.kind, secret = true)(
    "A header for every request: its value, `env:NAME` or `file:PATH`. A value may hold `{env:NAME}` and " +
      "`{file:PATH}`, and with `rest` also `{column}`."
  )
  val bearerToken: Key[Secret] = key("bearerToken", Secret.kind, secret = true)(
    "The token for `Authorization: Bearer`, `env:NAME` or `file:PATH`."
  )
  val basicUser: Key[Secret] = key("basicUser", Secret.kind, secret = true)(
    "The user name for basic authentication, `env:NAME` or `file:PATH`."
  )
  val basicPassword: Key[Secret] = key("basicPassword", Secret.kind, secret = true)(
    "Its password, `env:NAME` or `file:PATH`. Without it, an empty one."
  )
  val oauthTokenUrl: Key[ServiceUrl] = key("oauthTokenUrl", url, secret = true)(
    "Where to get bearer tokens with OAuth 2 client credentials."
  )
  val oauthClientId: Key[Secret] = key("oauthClientId", Secret.kind)(
    "The OAuth client's id, `env:NAME` or `file:PATH`."
  )
  val oauthClientSecret: Key[Secret] = key("oauthClientSecret", Secret.kind, secret = true)(
    "The OAuth client's secret, `env:NAME` or `file:PATH`."
  )
  val oauthScope: Key[String] = key("oauthScope", Kind.text)(
    "The scopes to ask for, with spaces between them. With `googleKeyFile`, the default is all of Google Cloud."
  )
  val oauthParam: Key[Secret] = key("oauthParam.", Secret.kind, secret = true)(
    "Another member of the token request, such as `oauthParam.audience`: its value, `env:NAME` or `file:PATH`."
  )
  val googleKeyFile: Key[String] = key("googleKeyFile", path, secret = true)(
    "A Google service account's key, as JSON, with which to get bearer tokens."
  )
  val allowHosts: Key[Vector[String]] = key("allowHosts", AllowedHosts.kind)(
    "With `rest`, the hosts that a row's URL or a reply's link may name: `cdn.example`, `*.cdn.example`, or `*` for " +
      "every public address. Only a host that is named without a `*` may have a private address."
  )
  val proxy: Key[Proxies.Address] = key("proxy", Proxies.address, secret = true)(
    "An HTTP proxy: `http://proxy:3128`. Without it, the JVM's `https.proxyHost` or `http.proxyHost`."
  )
  val noProxy: Key[Vector[String]] = key("noProxy", Kind.list)(
    "Hosts to reach directly: `models,.corp.example,10.0.0.0/8`, or `*`. Without it, the JVM's `http.nonProxyHosts`."
  )
  val proxyUser: Key[Secret] = key("proxyUser", Secret.kind)(
    "The user name for the proxy's basic authentication, `env:NAME` or `file:PATH`."
  )
  val proxyPassword: Key[Secret] = key("proxyPassword", Secret.kind, secret = true)(
    "The password for the proxy, `env:NAME` or `file:PATH`."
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
