package sluice.core

import sluice.Scorer
import sluice.internal.options.{Proxies, ServiceUrl, Settings}
import sluice.internal.stream.SettingsResolver

class SecurityOptionsSuite extends munit.FunSuite {
  private val Url = "https://models/score"
  private val Marker = "hunter2-marker"

  private def refusal(body: => Any) = {
    val message = intercept[IllegalArgumentException](body).getMessage
    assert(!message.contains(Marker), message)
    message
  }

  private def configured(key: String, value: String) =
    SettingsResolver.resolve(Vector(Url), Map.empty, Map(s"spark.sluice.$key" -> value))

  test("a key or a token in place of its path or its variable is refused unquoted") {
    val scorer = Scorer("https://models/score")
    for ((key, value) <- Seq("keyFile" -> "-----BEGIN KEY----- pasted", "bearerToken" -> "env:ey.pasted-1"))
      assert(!refusal(scorer.option(key, value)).contains("pasted"))
  }

  test("a literal credential is refused in the Spark configuration, and never shown from code") {
    val keys = Seq("bearerToken", "header.Authorization", "header.X-API-Key", "oauthClientSecret", "proxyPassword")
    (keys ++ Seq(
      "keyPassword",
      "oauthParam.client_assertion",
      "awsAccessKeyId",
      "awsSecretAccessKey",
      "awsSessionToken"
    )).foreach { key =>
      assert(refusal(configured(key, Marker)).contains("{env:NAME} or {file:PATH}"))
      assert(!Scorer(Url).option(key, Marker).toString.contains(Marker))
    }
    assert(refusal(configured("header.X-Mine", s"Bearer $Marker")).contains("holds a credential"))
  }

  test("a credential's place and a plain header are accepted there") {
    assertEquals(configured("bearerToken", "env:TOKEN").values, Map("bearerToken" -> "env:TOKEN"))
    assertEquals(configured("HEADER.Host", "churn.example").values, Map("header.host" -> "churn.example"))
    val oauth = Map("oauthTokenUrl" -> Url, "oauthClientId" -> "job", "oauthClientSecret" -> "env:SECRET")
    val details = Map("spark.sluice.oauthParam.authorization_details" -> "[]")
    assertEquals(SettingsResolver.resolve(Vector(Url), oauth, details).values("oauthParam.authorization_details"), "[]")
  }

  test("a mistake is named without its value") {
    val mistakes = Seq(
      (Map("header.X-Key" -> s"$Marker\r\nX-Admin: 1"), "line breaks"),
      (Map(s"header.Authorization: $Marker" -> "x"), "header's name"),
      (Map("header.Content-Length" -> "1"), "Sluice's own"),
      (Map("bearerToken" -> "file:"), "file:PATH"),
      (Map("proxy" -> s"http://ann:$Marker@proxy:3128"), "proxyUser"),
      (Map("keyFile" -> "client.key"), "needs certFile"),
      (Map("oauthTokenUrl" -> Url, "oauthClientId" -> "job"), "needs oauthClientSecret"),
      (Map("oauthParam.audience" -> "models"), "oauthParam.audience needs oauthTokenUrl"),
      (Map("bearerToken" -> Marker, "header.Authorization" -> Marker), "Keep one")
    )
    mistakes.foreach { case (options, cause) => assert(refusal(Scorer(Url).options(options).score).contains(cause)) }
  }

  private def proxyOf(url: String, options: Map[String, String], properties: Map[String, String] = Map.empty) =
    Proxies.choose(Settings(Vector.empty, options), ServiceUrl(url), properties.get).map(_.address)

  test("noProxy is read as people write no_proxy") {
    def isDirect(list: String, host: String) =
      proxyOf(s"https://$host/score", Map("proxy" -> "proxy:3128", "noProxy" -> list)).isEmpty
    val direct = Seq("*", "corp.example", ".corp.example", "*.CORP.example", "a, corp.example:443", "a|models.*")
    direct.foreach(list => assert(isDirect(list, "models.corp.example"), list))
    Seq("", "orp.example", "models", "corp.example:80").foreach(list => assert(!isDirect(list, "models.corp.example")))
    assertEquals(Seq("10.1.2.3", "11.1.2.3", "[::1]").map(isDirect("10.0.0.0/8,::1", _)), Seq(true, false, true))
  }

  test("the JVM's proxy properties are the default") {
    val jvm = Map("https.proxyHost" -> "secure", "https.proxyPort" -> "3128", "http.proxyHost" -> "plain")
    assertEquals(proxyOf(Url, Map.empty, jvm), Some(Proxies.Address("secure", 3128)))
    assertEquals(proxyOf("http://models/", Map.empty, jvm), Some(Proxies.Address("plain", 80)))
    assertEquals(proxyOf("http://127.0.0.1/", Map.empty, jvm), None)
    assertEquals(proxyOf(Url, Map.empty, jvm + ("http.nonProxyHosts" -> "a|mod*")), None)
    assertEquals(proxyOf(Url, Map("proxy" -> "http://own:1/"), jvm), Some(Proxies.Address("own", 1)))
  }
}
