package sluice.internal

import java.net.URLEncoder
import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Base64

import scala.util.matching.Regex

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.options.{FailureOptions, Secret, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.security.{History, Source}

/** Asks for OAuth 2 tokens with client credentials. The engine carries the request, so TLS and proxies work alike. */
private[internal] final class TokenServer(settings: Settings) {
  import TokenServer._

  private val url = settings(oauthTokenUrl)
  private val used = new History

  def secrets: Seq[String] = used.values

  def ask(): Either[Refusal, Grant] = {
    val result = post()
    val body = Option(result.bodyAsByteBuffer).fold("")(Utf8(_))
    def refusal(what: String, isFinal: Boolean, kind: String) =
      Left(Refusal(kind, Some(result.status).filter(_ != 0), s"The token server ${url.display} $what", isFinal))
    if (result.status == 0) refusal(s"${Utf8(result.problemAsByteBuffer)}.", result.isFinal, "connection")
    else if (result.status / 100 == 3)
      refusal(s"answered ${result.status}, a redirect to $body. Put the new URL in oauthTokenUrl.", true, "status")
    else if (result.status / 100 != 2) {
      val isFinal = result.status < 500 && result.status != 408 && result.status != 429
      val cure = if (isFinal) " Check oauthTokenUrl, oauthClientId, oauthClientSecret and oauthScope." else ""
      refusal(s"answered ${result.status}.$cure${quote(body)}", isFinal, "status")
    } else
      field(body, "access_token").map(_.trim).filter(token => token.nonEmpty && Secret.isOneLine(token)) match {
        case Some(token) =>
          Right(Grant(token, Lifetime.findFirstMatchIn(body).map(_.group(1).toDouble).filter(_ > 0)))
        case None => refusal("sent no access_token that fits in a header. Check oauthTokenUrl.", true, "reply")
      }
  }

  private def post(): wire.PostResult = {
    val id = settings(oauthClientId).read(oauthClientId.name)
    val secret = used.add(settings(oauthClientSecret).read(oauthClientSecret.name))
    val login = used.add(Base64.getEncoder.encodeToString(s"${encoded(id)}:${encoded(secret)}".getBytes(UTF_8)))
    val credentials = new wire.CredentialsT
    credentials.setHeaders(
      s"authorization: Basic $login\r\ncontent-type: application/x-www-form-urlencoded\r\naccept: application/json\r\n"
    )
    credentials.setSecrets(
      (secrets ++ ServiceConfig.proxySecrets(settings, Seq(url))).flatMap(Source.spellings).toArray
    )
    val request = new wire.PostT
    request.setService(ServiceConfig.ofTokenServer(settings, url))
    request.setCredentials(credentials)
    request.setBody("grant_type=client_credentials" + settings.get(oauthScope).fold("")("&scope=" + encoded(_)))
    request.setTimeoutMs(TimeoutMillis)
    val builder = new FlatBufferBuilder
    builder.finish(wire.Post.pack(builder, request))
    wire.PostResult.getRootAsPostResult(ByteBuffer.wrap(ServiceConfig.accepted(Native.post(builder.sizedByteArray()))))
  }

  private def quote(body: String): String = {
    val said = Seq("error", "error_description").flatMap(field(body, _)).mkString(": ").replaceAll("\\p{Cntrl}+", " ")
    if (said.isEmpty || !settings(FailureOptions.serverMessages)) "" else s" It said: ${said.take(QuotedLetters)}"
  }
}

private[internal] object TokenServer {
  final case class Grant(token: String, lifeSeconds: Option[Double])
  final case class Refusal(kind: String, status: Option[Int], message: String, isFinal: Boolean)

  private val TimeoutMillis = 10000L
  private val QuotedLetters = 500
  // Some servers write the number as a string.
  private val Lifetime = """"expires_in"\s*:\s*"?(\d+(?:\.\d+)?)""".r
  private val Escape = """\\(?:u(\p{XDigit}{4})|(.))""".r

  private def encoded(text: String) = URLEncoder.encode(text, "UTF-8")

  /** A string of a flat JSON object. Sluice runs without Spark, and so without a JSON library. */
  private def field(json: String, name: String): Option[String] =
    ("\"" + name + """"\s*:\s*"((?:[^"\\]++|\\.)*+)"""").r.findFirstMatchIn(json).map { found =>
      Escape.replaceAllIn(found.group(1), escape => Regex.quoteReplacement(unescaped(escape)))
    }

  private def unescaped(escape: Regex.Match): String = Option(escape.group(1)) match {
    case Some(code) => Integer.parseInt(code, 16).toChar.toString
    case None => if ("bfnrt".contains(escape.group(2))) "\n" else escape.group(2)
  }
}
