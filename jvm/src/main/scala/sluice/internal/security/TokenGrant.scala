package sluice.internal.security

import java.nio.charset.StandardCharsets.UTF_8
import java.time.Instant
import java.util.Base64

import scala.util.Try

import sluice.internal.options.{ServiceUrl, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.security.TokenClient.{encoded, Refusal}

/** A way to prove to a token server who is asking. */
private[internal] sealed trait TokenGrant {

  /** Who is asking, as its files say now. */
  def names: Seq[(String, String)]

  /** One thread at a time may ask. */
  def ask(client: TokenClient): Either[Refusal, AccessToken]
}

private[internal] object TokenGrant {
  def of(settings: Settings): TokenGrant =
    settings.get(googleKeyFile).fold[TokenGrant](new ClientCredentials(settings))(new ServiceAccount(_, settings))

  private final class ServiceAccount(path: String, settings: Settings) extends TokenGrant {
    def names: Seq[(String, String)] = Try("account" -> GoogleKey.read(path).account).toOption.toSeq

    def ask(client: TokenClient): Either[Refusal, AccessToken] = {
      val key = GoogleKey.read(path)
      val assertion = client.hidden(key.assertion(settings.get(oauthScope), Instant.now))
      val members = Seq("grant_type" -> "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion" -> assertion)
      val toCheck = s"that the key in ${googleKeyFile.name} is still enabled, and this machine's clock"
      client.post(TokenClient.Request(key.tokenUrl, members, None, s"the token_uri of ${googleKeyFile.name}", toCheck))
    }
  }

  private final class ClientCredentials(settings: Settings) extends TokenGrant {
    private val url: ServiceUrl = settings(oauthTokenUrl)

    // A client is registered for one of two ways to send its secret, and only trying shows which.
    private var sendsSecretInBody: Option[Boolean] = None

    def names: Seq[(String, String)] = {
      val named = ("client_id" -> settings(oauthClientId)) +:
        settings.family(oauthParam).filterNot(_._1.matches("client_(secret|assertion)"))
      named.map { case (name, value) => name -> Try(value.read(name)).getOrElse("") }
    }

    def ask(client: TokenClient): Either[Refusal, AccessToken] = ask(client, sendsSecretInBody.contains(true)) match {
      case Left(first) if sendsSecretInBody.isEmpty && first.mayBeAboutLogin =>
        // Either refusal may be the one that names the cause.
        ask(client, secretInBody = true).left.map { second =>
          if (second == first) first
          else second.copy(message = s"${first.message} With the secret in the body: ${second.message}")
        }
      case answer => answer
    }

    private def ask(client: TokenClient, secretInBody: Boolean): Either[Refusal, AccessToken] = {
      val id = settings(oauthClientId).read(oauthClientId.name)
      val secret = client.hidden(settings(oauthClientSecret).read(oauthClientSecret.name))
      val login = client.hidden(Base64.getEncoder.encodeToString(s"${encoded(id)}:${encoded(secret)}".getBytes(UTF_8)))
      val filled = new FilledSecrets
      val params = settings.family(oauthParam).map { case (name, source) =>
        val option = oauthParam.name + name
        filled.note(OptionSecrets.in(option, settings.values(option)))
        name -> filled.value(option, source)
      }
      filled.all.foreach(client.hidden)
      val members = Seq("grant_type" -> "client_credentials").filterNot(usual => params.exists(_._1 == usual._1)) ++
        settings.get(oauthScope).map("scope" -> _) ++ params ++
        (if (secretInBody) Seq("client_id" -> id, "client_secret" -> secret) else Nil)
      val toCheck = "oauthTokenUrl, oauthClientId, oauthClientSecret, oauthScope and oauthParam"
      val basic = Some(login).filterNot(_ => secretInBody)
      val answer = client.post(TokenClient.Request(url, members, basic, oauthTokenUrl.name, toCheck))
      if (answer.isRight) sendsSecretInBody = Some(secretInBody)
      answer
    }
  }
}
