package sluice.internal.security

import java.nio.charset.StandardCharsets.UTF_8
import java.security.{KeyFactory, PrivateKey, Signature}
import java.security.spec.PKCS8EncodedKeySpec
import java.time.Instant
import java.util.Base64

import scala.util.Try

import com.eclipsesource.json.JsonObject

import sluice.SluiceException
import sluice.internal.options.{Reference, Secret, ServiceUrl}
import sluice.internal.options.SecurityOptions.googleKeyFile
import sluice.internal.text.Json

/** A Google service account's key. */
private[sluice] final class GoogleKey private (
    val account: String,
    val tokenUrl: ServiceUrl,
    id: Option[String],
    key: PrivateKey
) {
  import GoogleKey._

  /** A signed JWT, for which the token server gives a token. */
  def assertion(scope: Option[String], now: Instant): String = {
    val header = id.foldLeft(new JsonObject().add("typ", "JWT").add("alg", "RS256"))(_.add("kid", _))
    val claims = new JsonObject()
      .add("iss", account)
      .add("aud", Audience)
      .add("scope", scope.getOrElse[String](AllOfCloud))
      .add("iat", now.getEpochSecond)
      .add("exp", now.getEpochSecond + LifeSeconds)
    val signed = Seq(header, claims).map(part => encoded(part.toString.getBytes(UTF_8))).mkString(".")
    val signature = Signature.getInstance("SHA256withRSA")
    signature.initSign(key)
    signature.update(signed.getBytes(UTF_8))
    s"$signed.${encoded(signature.sign())}"
  }
}

private[sluice] object GoogleKey {
  // Whichever address the token server has.
  private val Audience = "https://oauth2.googleapis.com/token"
  private val AllOfCloud = "https://www.googleapis.com/auth/cloud-platform"
  private val LifeSeconds = 3600
  private val MostBytes = 1 << 16

  /** No message quotes the file. */
  def read(path: String): GoogleKey = {
    val members = Json.members(new String(Secret.readFile(googleKeyFile.name, path, MostBytes), UTF_8))
    def find(name: String) = members.find(each => each.name == name && each.depth == 1 && each.isString).map(_.value)
    def unfit(problem: String) = throw new SluiceException(
      "configuration",
      None,
      s"The file $path, named by ${googleKeyFile.name}, $problem. It must be a service account's key, as the JSON " +
        "that Google gives out. For any other kind of login, put a token into a file, and name that in bearerToken."
    )
    def required[T](name: String)(parse: String => T): T =
      find(name).flatMap(text => Try(parse(text)).toOption).getOrElse(unfit(s"has no valid $name"))
    if (!find("type").contains("service_account")) unfit("is not of the type service_account")
    new GoogleKey(
      required("client_email")(identity),
      // A reference would let the file send away any other secret of this machine.
      required("token_uri")(text =>
        Some(ServiceUrl(text)).filter(_.placeholders.isEmpty && Reference.in(text).isEmpty).get
      ),
      find("private_key_id"),
      required("private_key")(privateKey)
    )
  }

  private def privateKey(pem: String): PrivateKey = {
    val bytes = Base64.getMimeDecoder.decode(pem.replaceAll("-----[A-Z ]+-----", ""))
    KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(bytes))
  }

  private def encoded(bytes: Array[Byte]) = Base64.getUrlEncoder.withoutPadding.encodeToString(bytes)
}
