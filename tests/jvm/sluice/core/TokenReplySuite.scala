package sluice.core

import sluice.internal.security.{AccessToken, TokenReply}

class TokenReplySuite extends munit.FunSuite {
  private def assertToken(body: String, value: String, life: Option[Double] = None)(implicit at: munit.Location) =
    assertEquals(TokenReply.token(body), Some(AccessToken(value, life)), body)

  test("another token that is nested in the reply is passed over, with its lifetime") {
    val other = """"other": {"access_token": "inner", "expires_in": 5}"""
    assertToken(s"""{$other, "access_token": "outer", "expires_in": 60}""", "outer", Some(60))
    assertToken(s"""{$other, "access_token": "outer"}""", "outer")
  }

  test("a reply that a gateway has wrapped is read") {
    assertToken("""{"data": {"access_token": "a", "expires_in": 60}}""", "a", Some(60))
    assertToken("""[{"access_token": "a"}]""", "a")
  }

  test("escapes are read, in names too") {
    assertToken("{\"access\\u005ftoken\": \"a\\/\\u0062\\\\\\\"\"}", "a/b\\\"")
    assertToken("""{"access_token": "a\tb"}""", "a\tb")
    assertToken("""{"not \"access_token": "wrong", "access_token": "a"}""", "a")
  }

  test("a lifetime is a positive number, or a string that starts with one") {
    val lives = Map("90.5" -> 90.5, "3.6e3" -> 3600.0, "\"60\"" -> 60.0, "\"60s\"" -> 60.0)
    for ((text, life) <- lives) assertToken(s"""{"access_token": "a", "expires_in": $text}""", "a", Some(life))
    for (text <- Seq("0", "-1", "null", "\"soon\"", "[60]"))
      assertToken(s"""{"access_token": "a", "expires_in": $text}""", "a")
  }

  test("a byte order mark, or a fault after the token, does no harm") {
    assertToken("\uFEFF{\"access_token\": \"a\"}", "a")
    assertToken("""{"access_token": "a", "expires_in": 60,} <!-- cached -->""", "a", Some(60))
  }

  test("a token must be a string that fits in a header") {
    val values = Seq("\"\"", "\"a\\r\\nX-Admin: 1\"", "7", "null", "[\"a\"]", "\"a")
    (values.map(value => s"""{"access_token": $value}""") ++ Seq("", "access_token=a", "[" * 100000))
      .foreach(body => assertEquals(TokenReply.token(body), None, body.take(100)))
  }

  test("an error is quoted on one line") {
    assertEquals(TokenReply.error("""{"error_description": "a\r\nb", "error": "denied"}"""), "denied: a b")
    assertEquals(TokenReply.error("<html>"), "")
  }
}
