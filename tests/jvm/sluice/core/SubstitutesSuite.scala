package sluice.core

import sluice.Scorer
import sluice.internal.lease.JobLimits
import sluice.internal.options.Settings
import sluice.internal.protocol.{Confidence, Protocols}
import sluice.internal.security.OptionSecrets
import sluice.internal.stream.Substitutes

/** What a deployment and a fallback take over from their scorer. */
class SubstitutesSuite extends munit.FunSuite {
  private val chat = Scorer("https://east/v1/chat/completions").option("model", "small").option("labels", "a,b")
  private val West = "https://west/v1/chat/completions"

  private def steps(options: (String, String)*) =
    Substitutes.steps(chat.options(options.toMap).settings, hasText = true)

  private def second(options: (String, String)*): Settings = steps(options: _*).flatten.apply(1)

  private def assertRefused(parts: String*)(options: (String, String)*)(implicit at: munit.Location): Unit = {
    val message = intercept[IllegalArgumentException](steps(options: _*)).getMessage
    parts.foreach(part => assert(message.contains(part), message))
  }

  test("each has its name, and differs from the step before it only in its own options") {
    val found = steps(
      "deployment.West.url" -> West,
      "FALLBACK.MODEL" -> "large",
      "fallback.deployment.b.url" -> West,
      "fallback.fallback.maxTokens" -> "9"
    )
    assertEquals(
      found.map(_.map(one => (one.deployment, one.urls.head.host, one.values("model"), one.values("labels")))),
      Vector(
        Vector(("", "east", "small", "a,b"), ("West", "west", "small", "a,b")),
        Vector(("fallback", "east", "large", "a,b"), ("fallback.b", "west", "large", "a,b")),
        Vector(("fallback.fallback", "east", "large", "a,b"))
      )
    )
    assertEquals(steps(), Vector.empty[Vector[Settings]])
  }

  private val logins = Seq(
    Map("bearerToken" -> "env:KEY", "header.X-Session" -> "7", "certFile" -> "/me.pem"),
    Map("basicUser" -> "me", "basicPassword" -> "env:KEY"),
    Map("oauthTokenUrl" -> "https://login/token", "oauthClientId" -> "me", "oauthClientSecret" -> "env:KEY"),
    Map("googleKeyFile" -> "/key.json"),
    Map("awsService" -> "s", "awsRegion" -> "us-east-1", "awsAccessKeyId" -> "env:A", "awsSecretAccessKey" -> "env:B")
  )

  for (owner <- Seq("fallback", "deployment.b")) {
    test(s"no credential and no header goes to another host, port or scheme: $owner") {
      for (
        login <- logins;
        origin <- Seq(
          "https://west",
          "https://east:8443",
          "http://east",
          "https://east/v1/chat/completions,https://west"
        )
      ) {
        val values = second(
          (login + (s"$owner.url" -> s"$origin/v1/chat/completions") + ("protocol" -> "openai-chat")).toSeq: _*
        ).values
        assertEquals(values.keySet, Set("model", "labels", "protocol", "outputType"))
      }
    }

    test(s"the same host keeps its credentials, unless it has a login of its own: $owner") {
      for (login <- logins) {
        assertEquals(login.size, second((login + (s"$owner.model" -> "m")).toSeq: _*).values.count(_._2 != "m") - 3)
        val own = second((login + (s"$owner.header.Authorization" -> "env:OWN")).toSeq: _*).values
        assert(!own.values.exists(Set("env:KEY", "env:B", "/key.json")), own)
      }
    }

    test(s"a secret in params is not taken to another host: $owner") {
      assertRefused(owner, "params of its own")("params" -> """{"api_key":"{env:KEY}"}""", s"$owner.url" -> West)
    }

    test(s"its secrets are not shown, saved or taken in public: $owner") {
      val secrets = Seq(
        s"$owner.bearerToken" -> "hunter2hunter2",
        s"$owner.header.X-Api-Key" -> "hunter2hunter2",
        s"$owner.params" -> """{"api_key":"hunter2hunter2"}""",
        s"$owner.url" -> s"$West?a=1,$West?api_key=hunter2hunter2"
      )
      for ((name, value) <- secrets) {
        assert(!chat.option(name, value).toString.contains("hunter2"))
        assert(!OptionSecrets.in(name, value).saved.contains("hunter2"))
        intercept[IllegalArgumentException](Scorer.inPublic(chat.urls, Seq(name -> value)))
      }
    }
  }

  test("a fallback is asked for no probabilities unless it says so, and needs its whole URL") {
    val asking = Seq("confidence" -> "true", "params" -> """{"top_logprobs":5,"seed":1}""", "fallback.model" -> "large")
    val (plain, sure) = (second(asking: _*), second(asking :+ ("fallback.confidence" -> "true"): _*))
    assertEquals((Confidence.isAsked(plain), plain.values("params")), (false, """{"seed":1}"""))
    assertEquals((Confidence.isAsked(sure), sure.values("params")), (true, asking(1)._2))
    assertRefused("fallback", "/chat/completions")("fallback.url" -> "https://west/v1")
  }

  test("a URL that shows another protocol has that one, without the first's params or confidence") {
    val other =
      second("params" -> """{"seed":1}""", "confidence" -> "true", "fallback.url" -> "https://west/v1/messages")
    assertEquals(
      (Protocols.of(other).name, other.values.get("params"), Confidence.isAsked(other)),
      ("anthropic", None, false)
    )
    assertEquals(Protocols.of(second("fallback.url" -> "https://west/odd")).name, "openai-chat")
  }

  test("minConfidence holds for its step and that step's deployments") {
    val found = steps("minConfidence" -> "0.9", "deployment.b.url" -> West, "fallback.model" -> "large")
    assertEquals(found.flatten.map(Confidence.isAsked), Vector(true, true, false))
    assertRefused("deployment.b", "anthropic")(
      "minConfidence" -> "0.9",
      "deployment.b.url" -> "https://west/v1/messages"
    )
  }

  test("all share one budget, and each has its own prices and limits") {
    val priced = Seq("price.input" -> "1", "price.output" -> "2", "budgetCost" -> "5", "fallback.model" -> "large")
    assertRefused("fallback", "price of its own")(priced: _*)
    val all = steps(priced :+ ("fallback.price.input" -> "10"): _*).flatten
    assertEquals(all.flatMap(JobLimits.budget).map(_.id).distinct.size, 1)
    assertEquals(all.map(JobLimits.claim(_).service).distinct.size, 2)
    assertEquals(all.map(_.values.get("price.output")), Vector(Some("2"), None))
  }

  test("a mistake is refused with its owner and its cure") {
    assertRefused("fallback: Unknown option 'modle'", "'model'")("fallback.modle" -> "large")
    assertRefused("deployment.b: The option concurrency must be")("deployment.b.concurrency" -> "many")
    assertRefused("deployment.west.url")("deployment.west" -> West)
    assertRefused("no fallback of its own")("deployment.b.fallback.model" -> "large")
    assertRefused("fallback", "must start with")("fallback.url" -> "west/v1")
    assertRefused("taken")("deployment.primary.url" -> West)
    assertRefused("cannot differ in labels")("deployment.b.labels" -> "a,c")
    assertRefused("outputType holds for the whole scorer")("fallback.outputType" -> "int")
    assertRefused("cache holds for the whole scorer")("fallback.cache" -> "/elsewhere")
    assertRefused("repeatable=false")("fallback.model" -> "large", "repeatable" -> "false")
    assertRefused("batchApi")("fallback.model" -> "large", "batchApi" -> "true", "cache" -> "/answers")
    assertRefused("confidence=false")("minConfidence" -> "0.5", "confidence" -> "false")
    intercept[IllegalArgumentException](Scorer("http://east/score").option("fallback.url", "http://west/score").score)
  }
}
