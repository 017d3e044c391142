package sluice.internal.security

import java.net.URLEncoder
import java.nio.ByteBuffer

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.{wire, Native}
import sluice.internal.options.{FailureOptions, ServiceUrl, Settings}
import sluice.internal.text.Utf8

/** Asks for OAuth 2 tokens. The engine carries the request, so TLS and proxies work alike. */
private[internal] final class TokenClient(settings: Settings) {
  import TokenClient._

  private val used = new RecentSecrets

  def secrets: Seq[String] = used.values

  /** Gives the secret, which no message will quote. */
  def hidden(secret: String): String = used.add(secret)

  def post(request: Request): Either[Refusal, AccessToken] = {
    val (url, result) = (request.url, send(request))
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
      refusal(
        s"answered ${result.status}, a redirect to $body. Put the new URL in ${request.urlSource}.",
        true,
        "status"
      )
    else if (result.status / 100 != 2) {
      val isFinal = result.status < 500 && result.status != 408 && result.status != 429
      val cure = if (isFinal) s" Check ${request.toCheck}." else ""
      refusal(s"answered ${result.status}.$cure${quote(body)}", isFinal, "status")
    } else
      TokenReply.token(body) match {
        case Some(token) => Right(token)
        case None => refusal(s"sent no access_token that fits in a header. Check ${request.urlSource}.", true, "reply")
      }
  }

  private def send(asked: Request): wire.PostResult = {
    val filled = new FilledSecrets
    val service = ServiceConfig.ofTokenServer(settings, asked.url, filled)
    filled.all.foreach(used.add)
    val credentials = new wire.CredentialsT
    credentials.setHeaders(
      asked.basicLogin.fold("")(login => s"authorization: Basic $login\r\n") +
        "content-type: application/x-www-form-urlencoded\r\naccept: application/json\r\n"
    )
    credentials.setSecrets(
      (secrets ++ ServiceConfig.proxySecrets(settings, Seq(asked.url))).flatMap(SecretSource.spellings).toArray
    )
    val request = new wire.PostT
    request.setService(service)
    request.setCredentials(credentials)
    request.setBody(asked.members.map { case (name, value) => s"${encoded(name)}=${encoded(value)}" }.mkString("&"))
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

  /** @param urlSource
    *   where the user has written the URL
    * @param toCheck
    *   what may be wrong if the request is refused
    */
  final case class Request(
      url: ServiceUrl,
      members: Seq[(String, String)],
      basicLogin: Option[String],
      urlSource: String,
      toCheck: String
  ) {
    override def toString: String = url.display
  }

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

  def encoded(text: String): String = URLEncoder.encode(text, "UTF-8")
}
