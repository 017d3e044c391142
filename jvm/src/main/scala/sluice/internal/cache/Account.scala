package sluice.internal.cache

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.Locale

import sluice.internal.cache.Definition.{written, Part}
import sluice.internal.options.{AllowedHosts, AwsOptions, CacheOptions, Key, Secret, SecretText, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.protocol.Protocols
import sluice.internal.protocol.SharedOptions.params
import sluice.internal.security.{AwsKeys, GoogleKey}

/** The parts of a definition that say whom a scorer asks and as whom, and all others that may hold a secret. */
private[sluice] object Account {

  /** The format fixes these names. They are fewer than those that are never shown, since taking `X-Session-Id` for a
    * credential would give one session another's answers.
    */
  private[cache] val CredentialHeaders =
    ".*(authorization|auth|token|secret|password|cookie|jwt|(api|auth|access|subscription|functions)[-_]?key)"
  private val CredentialMembers = s"$CredentialHeaders|key|sig|signature|appid"
  // Under the other names a short literal may be a plain value, as in `key=orders` or `start_token`.
  private val SureMembers = "(.*[-_])?(api[-_]?key|(access|auth)[-_]?(key|token)|secret|password)"
  private val ShortestKey = 20

  private val Credential = "credential "
  private val Hosts = "hosts"
  private val MostCertificateBytes = 1 << 24

  private[cache] def isCredential(part: String): Boolean = part.startsWith(Credential)

  /** Whether `cacheScope` stands in its place. */
  private[cache] def isInScope(part: String): Boolean = part == Hosts || isCredential(part)

  private[cache] def parts(settings: Settings): Seq[Part] = settings.get(CacheOptions.cacheScope) match {
    case Some(scope) => all(settings).filterNot(part => isInScope(part.name)) :+ written("cacheScope", Seq(scope))
    case None => all(settings).filter(part => Protocols.of(settings).answersByAccount || !isCredential(part.name))
  }

  /** Changes with the host and the credentials. It is short, so that it tells little about those. */
  def login(settings: Settings): String =
    Definition.digest(all(settings).filter(part => isInScope(part.name)).sortBy(_.name).flatMap(_.values())).take(6)

  private def all(settings: Settings): Seq[Part] = {
    val templates = Protocols.of(settings).headerTemplates(settings).toMap
    val headers = settings.family(header).map { case (name, value) =>
      val kind = if (name.matches(CredentialHeaders) && !templates.contains(name)) Credential else ""
      secret(kind, header.name + name, value)
    }
    val hosts =
      written(Hosts, settings.urls.map(_.origin).distinct.sorted ++ AllowedHosts.originWithCredentials(settings))
    val paths = settings.urls.map(url => SecretText.ofUrl(s"http://host${url.target}"))
    Seq(hosts) ++ headers ++ logins(settings) ++ texts("url", paths) ++
      settings.get(params).toSeq.flatMap(json => texts(params.name, Seq(SecretText.ofJson(json))))
  }

  private def secret(kind: String, option: String, value: Secret) =
    new Part(kind + option, value.isInstanceOf[Secret.Literal], () => Seq(value.read(option)))

  /** The texts without their credentials, and then those. */
  private def texts(option: String, all: Seq[SecretText]): Seq[Part] = {
    def isLogin(text: SecretText)(spot: SecretText.Spot) = {
      val name = spot.name.toLowerCase(Locale.ROOT)
      val isInPath = option == "url" && !text.text.take(spot.start).contains('?')
      val isSure = !spot.isLiteral || (!isInPath && (name.matches(SureMembers) || spot.end - spot.start >= ShortestKey))
      name.matches(CredentialMembers) && isSure
    }
    val logins = all.flatMap(text => text.spots.filter(isLogin(text)))
    val others = all.flatMap(text => text.spots.filterNot(isLogin(text)))
    def plain(text: SecretText) =
      text.replaced(spot => if (isLogin(text)(spot)) "" else text.sent(spot, _.read(option)))
    def values = logins.map(_.source.read(option)).distinct.sorted
    new Part(option, others.forall(_.isLiteral), () => all.map(plain).distinct.sorted) +:
      Seq(new Part(s"${Credential}in $option", logins.forall(_.isLiteral), () => values)).filter(_ => logins.nonEmpty)
  }

  /** What only proves a client's name, such as its secret, may change without a new account. */
  private def logins(settings: Settings): Seq[Part] = {
    val named = Seq[Key[Secret]](bearerToken, basicUser, basicPassword, oauthClientId).flatMap(key =>
      settings.get(key).map(key.name -> _)
    ) ++
      settings.family(oauthParam).collect {
        case (name, value) if !name.matches("client_(secret|assertion)") => (oauthParam.name + name) -> value
      }
    val server = settings.get(oauthTokenUrl).map { url =>
      written(Credential + oauthTokenUrl.name, url.text +: settings.get(oauthScope).toSeq)
    }
    val google = settings.get(googleKeyFile).map { path =>
      def account = GoogleKey.read(path).account +: settings.get(oauthScope).toSeq
      new Part(Credential + googleKeyFile.name, isWritten = false, () => account)
    }
    val certificate =
      settings.get(certFile).filter(_ => settings.urls.exists(url => url.isSecure || url.isColumn)).map { path =>
        def text = new String(Secret.readFile(certFile.name, path, MostCertificateBytes), ISO_8859_1)
        new Part(Credential + certFile.name, isWritten = false, () => Seq(text))
      }
    named.map { case (name, value) => secret(Credential, name, value) } ++ server ++ google ++ certificate ++ aws(
      settings
    )
  }

  private def aws(settings: Settings): Option[Part] = if (!AwsOptions.signs(settings)) None
  else
    settings.get(AwsOptions.awsAccessKeyId).map(secret(Credential, AwsOptions.awsAccessKeyId.name, _)).orElse {
      def role = awsRole(AwsKeys.source(settings).current().id, sys.env)
      Some(new Part(s"${Credential}of the cluster's AWS role", isWritten = false, () => role))
    }

  /** A role's keys differ from machine to machine and from hour to hour, but their ids begin with the account's number:
    * 41 bits in base 32, after `ASIA`.
    */
  def awsRole(keyId: String, environment: Map[String, String]): Seq[String] =
    if (!keyId.matches("ASIA[Q-Z2-7][A-Z2-7]{15}")) Seq(keyId)
    else
      Seq(keyId.take(12), (keyId(12) >= 'A' && keyId(12) <= 'P').toString) ++
        Seq("AWS_ROLE_ARN", "AWS_PROFILE").map(environment.getOrElse(_, ""))
}
