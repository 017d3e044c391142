package sluice.core

import scala.util.Random

import sluice.Scorer
import sluice.internal.options.{SecretRule, SecretText}

class SecretRuleSuite extends munit.FunSuite {
  private val Key = "Zq81xKp3Vd7Lw0Ty5Bn2Hs9Ce4"
  private val Hex = "9aa3d95b3bc440fa88ea12eaa4456161"
  private val Uuid = "6f1c9a7e-20d8-4b36-a1f2-0c9d8e7b6a5f"

  private def words(text: String) = text.split("\\s+").toSeq

  test("a name marks a secret in any spelling, and no setting that resembles one") {
    val secrets = "key api_key apiKey APIKEY X-Api-Key Ocp-Apim-Subscription-Key access_token client_secret password " +
      "Authorization Cookie X-Auth-User X-Session-Id X-Hub-Signature-256 sig appid pwd client_assertion api_key_2"
    val settings = "max_tokens stop_token_ids_count eos_token prompt_cache_key Idempotency-Key X-Routing-Key keyword " +
      "author signature_name token_type authorization_details bypass design code model api-version"
    assertEquals(words(secrets).filterNot(SecretRule.isSecret(_, "hush")), Nil)
    assertEquals(words(settings).filter(SecretRule.isSecret(_, "hush")), Nil)
  }

  test("a key in a URL is known by its look") {
    Seq(
      s"/v3/$Hex" -> "/v3/***",
      s"/bot123456:AAH$Key/sendMessage" -> "/***/sendMessage",
      s"/services/T024BE7LD/B024BE7LH/$Key" -> "/services/T024BE7LD/B024BE7LH/***",
      s"/forecast/$Key/{lat},{lon}" -> "/forecast/***/{lat},{lon}",
      "/with/key/hush1234/run" -> "/with/key/***/run",
      "/sk-live-abcdefghijklmnop/score" -> "/***/score",
      s"/a?code=$Key%3D%3D&app_id=$Hex&v=2" -> "/a?code=***&app_id=***&v=2",
      s"/a?$Key==" -> "/a?***",
      "/a?key=hush{id}&token={id}&k={file:/a?b&key=c}" -> "/a?key=***{id}&token={id}&k={file:/a?b&key=c}"
    ).foreach { case (target, shown) => assertEquals(SecretText.ofUrl(s"https://h$target").masked, s"https://h$shown") }
  }

  test("models, endpoints and other ids are no keys") {
    val targets = words(
      "/v2/models/ChurnModelV2Prod2024XGBoost/infer /predictions/ResNet50V2ImageNet1kFP16 /auth/login /oauth2/v2.0/token " +
        "/models/Qwen/Qwen3-235B-A22B-Instruct-2507-FP8 /meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8 " +
        "/endpoints/huggingface-pytorch-inference-2024-01-31-12-00-00-123/invocations /getCustomerOrdersByRegionAndDate " +
        "/v1/projects/123456789012/locations/us-central1/endpoints/1234567890123456789:predict /v2/xk3j9d2m1p8q7z/run " +
        "/model/arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3d4e5f6/converse " +
        s"/client/v4/accounts/$Hex/ai/run /serving-endpoints/$Hex/invocations /$Uuid/score /a?version=$Hex&code=US " +
        "/a?api-version=2024-02-15-preview&span=20240101T120000Z_20240201T120000Z"
    )
    assertEquals(targets.filter(target => SecretText.ofUrl(s"https://h$target").spots.nonEmpty), Nil)
    assert(!SecretRule.isSecret("authorization_details", s"""[{"object_path": "/serving-endpoints/$Hex"}]"""))
    assert(!SecretRule.isSecret("OpenAI-Project", s"proj_$Key"))
  }

  test("nearly every random key is known") {
    val random = new Random(1)
    val (lower, digits) = (('a' to 'z').mkString, ('0' to '9').mkString)
    val all = lower + lower.toUpperCase + digits
    for ((letters, length) <- Seq(all -> 24, s"$all-_" -> 32, (lower + digits) -> 32, s"abcdef$digits" -> 24)) {
      val keys = Seq.fill(1000)(Seq.fill(length)(letters(random.nextInt(letters.length))).mkString)
      assert(keys.count(SecretRule.isSecretInPath("v2", _)) >= 975, letters)
    }
  }

  test("params show all but their secrets, at any depth") {
    val params =
      s"""{"max_tokens": 5, "stop": ["***"], "a": [{"api_key": "h\\"ush"}, "x"], "b": "$Key", "key": "{env:K}"}"""
    val shown = """{"max_tokens": 5, "stop": ["***"], "a": [{"api_key": "***"}, "x"], "b": "***", "key": "{env:K}"}"""
    assertEquals(Scorer("http://h/").option("params", params).toString, s"Scorer(http://h/, params=$shown)")
  }

  test("a header's scheme is no secret beside a reference or a column, and its JSON is no column") {
    def saved(value: String) = SecretText.ofValue("authorization", value, hasColumns = true).saved
    for (value <- Seq("Token {env:KEY}", "Bearer {token}", "a=1; b={file:/run/b}")) assertEquals(saved(value), value)
    assertEquals(saved("""{"pin":"1234"}"""), "{secret:unsaved}")
  }

  test("a value that does not parse is not quoted if it may hold a secret") {
    for (params <- Seq("{'api_key': 'hush'}", "api_key=hush", s"""{"a": "hush-$Key""""))
      assert(
        !intercept[IllegalArgumentException](Scorer("http://h/").option("params", params)).toString.contains("hush")
      )
  }
}
