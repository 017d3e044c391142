package sluice.internal.security

import java.net.URLEncoder
import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Base64

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.{wire, Native}
import sluice.internal.options.{FailureOptions, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.text.Utf8

/** Asks for OAuth 2 tokens with client credentials. The engine carries the request, so TLS and proxies work alike. */
private[internal] final class TokenClient(settings: Settings) {
  import TokenClient._

  private val url = settings(oauthTokenUrl)
  private val used = new RecentSecrets

  // A client is registered for one of two ways to send its secret, and only trying shows which.
  private var sendsSecretInBody: Option[Boolean] = None

  def secrets: Seq[String] = used.values

  /** One thread at a time may ask. */
  def ask(): Either[Refusal, AccessToken] = ask(sendsSecretInBody.contains(true)) match {
    case Left(first) if sendsSecretInBody.isEmpty && first.mayBeAboutLogin =>
      // Either refusal may be the one that names the cause.
      ask(secretInBody = true).left.map { second =>
        if (second == first) first
        else second.copy(message = s"${first.message} With the secret in the body: ${second.message}")
      }
    case answer => answer
  }

  private def ask(secretInBody: Boolean): Either[Refusal, AccessToken] = {
    val result = post(secretInBody)
    val body = Option(result.bodyAsByteBuffer).fold("")(Utf8(_))
    val mayBeAboutLogin = result.status == 401 || (result.status / 100 == 4 && LoginErrors.exists(body.contains(_)))
    def refusal(what: String, isFinal: Boolean, kind: String) =
      Left(
        Refusal(
          kind,
          Some(result.status).filter(_ != 0),
          s"The token server ${url.display} $what",
          isFinal,
          mayBeAboutLogin
        )
      )
    if (result.status == 0) refusal(s"${Utf8(result.problemAsByteBuffer)}.", result.isFinal, "connection")
    else if (result.status / 100 == 3)
      refusal(s"answered ${result.status}, a redirect to $body. Put the new URL in oauthTokenUrl.", true, "status")
    else if (result.status / 100 != 2) {
      val isFinal = result.status < 500 && result.status != 408 && result.status != 429
      val cure =
        if (isFinal) " Check oauthTokenUrl, oauthClientId, oauthClientSecret, oauthScope and oauthParam." else ""
      refusal(s"answered ${result.status}.$cure${quote(body)}", isFinal, "status")
    } else
      TokenReply.token(body) match {
        case Some(token) =>
          sendsSecretInBody = Some(secretInBody)
          Right(token)
        case None => refusal("sent no access_token that fits in a header. Check oauthTokenUrl.", true, "reply")
      }
  }

  private def post(secretInBody: Boolean): wire.PostResult = {
    val id = settings(oauthClientId).read(oauthClientId.name)
    val secret = used.add(settings(oauthClientSecret).read(oauthClientSecret.name))
    val login = used.add(Base64.getEncoder.encodeToString(s"${encoded(id)}:${encoded(secret)}".getBytes(UTF_8)))
    val filled = new FilledSecrets
    val service = ServiceConfig.ofTokenServer(settings, url, filled)
    val params = settings.family(oauthParam).map { case (name, source) =>
      val option = oauthParam.name + name
      filled.note(OptionSecrets.in(option, settings.values(option)))
      name -> filled.value(option, source)
    }
    filled.all.foreach(used.add)
    val members = Seq("grant_type" -> "client_credentials").filterNot(usual => params.exists(_._1 == usual._1)) ++
      settings.get(oauthScope).map("scope" -> _) ++ params ++
      (if (secretInBody) Seq("client_id" -> id, "client_secret" -> secret) else Nil)
    val credentials = new wire.CredentialsT
    credentials.setHeaders(
      (if (secretInBody) "" else s"authorization: Basic $login\r\n") +
        "content-type: application/x-www-form-urlencoded\r\naccept: application/json\r\n"
    )
    credentials.setSecrets(
      (secrets ++ ServiceConfig.proxySecrets(settings, Seq(url))).flatMap(SecretSource.spellings).toArray
    )
    val request = new wire.PostT
    request.setService(service)
    request.setCredentials(credentials)
    request.setBody(members.map { case (name, value) => s"${encoded(name)}=${encoded(value)}" }.mkString("&"))
    request.setTimeoutMs(TimeoutMillis)
    val builder = new FlatBufferBuilder
    builder.finish(wire.Post.pack(builder, request))
    wire.PostResult.getRootAsPostResult(ByteBuffer.wrap(ServiceConfig.accepted(Native.post(builder.sizedByteArray()))))
  }

  private def quote(body: String): String = {
    val said = TokenReply.error(body)
    if (said.isEmpty || !settings(FailureOptions.serverMessages)) "" else s" It said: ${said.take(QuotedLetters)}"
  }
}

private[internal] object TokenClient {
  final case class Refusal(
      kind: String,
      status: Option[Int],
      message: String,
      isFinal: Boolean,
      mayBeAboutLogin: Boolean
  )

  private val LoginErrors = Seq("invalid_client", "unauthorized_client", "invalid_request")

  private val TimeoutMillis = 10000L
  private val QuotedLetters = 500

  private def encoded(text: String) = URLEncoder.encode(text, "UTF-8")
}
