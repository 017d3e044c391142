package sluice.core

import java.net.URLDecoder
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.security.{KeyPairGenerator, Signature}
import java.util.Base64

import sluice.{Scorer, SluiceException}
import sluice.internal.text.Json
import sluice.testing._

/** Each key file names a token server of the test's own. */
class GoogleKeySuite extends EngineSuite {
  private val pair = KeyPairGenerator.getInstance("RSA").generateKeyPair()
  private val secret = Base64.getEncoder.encodeToString(pair.getPrivate.getEncoded)

  private def keyFile(tokenUrl: String, changes: (String, String)*): String = {
    val members = Map(
      "type" -> "service_account",
      "client_email" -> "scorer@project.example",
      "private_key" -> s"-----BEGIN PRIVATE KEY-----\\n${secret.grouped(64).mkString("\\n")}\\n-----END PRIVATE KEY-----\\n",
      "token_uri" -> tokenUrl
    ) ++ changes
    val text = members.map { case (name, value) => s""""$name": "$value"""" }.mkString("{", ",\n", "}")
    Files.write(Files.createTempFile("sluice", ".json"), text.getBytes(UTF_8)).toString
  }

  private def assertionIn(request: Request) = URLDecoder.decode(request.text.split("assertion=").last, "UTF-8")

  test("a signed assertion buys one token for all streams, and another once that is refused") {
    val tokens = serve { request =>
      val parts = assertionIn(request).split('.')
      val signature = Signature.getInstance("SHA256withRSA")
      signature.initVerify(pair.getPublic)
      signature.update(parts.init.mkString(".").getBytes(UTF_8))
      val claims = Json.members(new String(Base64.getUrlDecoder.decode(parts(1)), UTF_8)).map(m => m.name -> m.value)
      val isRight = signature.verify(Base64.getUrlDecoder.decode(parts(2))) && claims.contains("scope" -> "read")
      if (isRight) Reply.json(s"""{"access_token":"token-${request.number}","expires_in":3600}""")
      else Reply.text(400, "wrong")
    }
    val model = serve { request =>
      val wanted = s"Bearer token-${if (request.number <= 2) 1 else 2}"
      if (request.headers("authorization") == wanted) Model.handler()(request) else Reply.text(401, "expired")
    }
    val scorer = Scorer(model.url).option("googleKeyFile", s"file:${keyFile(tokens.url)}").option("oauthScope", "read")
    for (expected <- Seq(1, 1, 2)) {
      assertEquals(scorer.score(Model.rows(1)).toVector, Model.expected(1))
      assertEquals(tokens.requests, expected)
    }
  }

  test("a refusal and a file that is no key say what to do, and quote no secret") {
    val tokens =
      serve(request => Reply.text(400, s"""{"error":"invalid_grant","error_description":"${assertionIn(request)}"}"""))
    val model = serve()
    def failure(changes: (String, String)*) = {
      val scorer = Scorer(model.url).option("googleKeyFile", keyFile(tokens.url, changes: _*))
      val message = intercept[SluiceException](scorer.score(Model.rows(1)).toVector).getMessage
      assert(!message.contains("eyJ") && !message.contains(secret.slice(100, 112)), message)
      message
    }
    assertContains(failure(), "invalid_grant", "googleKeyFile is still enabled")
    assertContains(failure("type" -> "authorized_user"), "service_account", "bearerToken")
    assertContains(failure("private_key" -> secret.drop(8)), "no valid private_key")
    assertContains(failure("token_uri" -> s"${tokens.url}?a={env:JAVA_HOME}"), "no valid token_uri")
    assertEquals((tokens.requests, model.requests), (1, 0))
  }
}
