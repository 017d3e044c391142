package sluice.core

import sluice.Scorer
import sluice.internal.options.{FailureOptions, FlowOptions, Key}
import sluice.internal.protocol.Protocols
import sluice.internal.stream.{OptionTable, SettingsResolver}

class OptionsSuite extends munit.FunSuite {
  private val Url = "http://models/score"
  private val scorer = Scorer(Url)

  private def read[T](key: Key[T], value: String) = scorer.option(key.name, value).settings(key)
  private def refusal(body: => Any) = intercept[IllegalArgumentException](body).getMessage

  test("every option has help, and a default that it accepts") {
    val keys = OptionTable.groups.flatMap(_.keys)
    assertEquals(keys.map(_.name.toLowerCase).distinct.size, keys.size)
    keys.foreach { key =>
      assert(key.help.nonEmpty, key.name)
      key.default.foreach(key.parse)
    }
  }

  test("keys and choices are read in any letter case, without the spaces around them") {
    val settings = scorer.option(" BATCHSIZE ", " 25 ").option("onerror", "Keep").option("ordered", "FALSE").settings
    assertEquals(settings(FlowOptions.batchSize), 25)
    assert(settings.keepsFailedRows && !settings(FlowOptions.ordered))
  }

  test("the last value wins, and the first scorer is unchanged") {
    val first = scorer.option("batchSize", 1)
    assertEquals(first.option("batchsize", 2).settings(FlowOptions.batchSize), 2)
    assertEquals(first.settings(FlowOptions.batchSize), 1)
  }

  test("durations and sizes are written as in Spark") {
    val durations = Map("250ms" -> 250L, "30s" -> 30000L, "1.5 S" -> 1500L, "5m" -> 300000L, "5min" -> 300000L)
    durations.foreach { case (text, millis) => assertEquals(read(FailureOptions.requestTimeout, text), millis) }
    val sizes = Map("1000" -> 1000L, "512k" -> (512L << 10), "64m" -> (64L << 20), "64MB" -> (64L << 20))
    sizes.foreach { case (text, bytes) => assertEquals(read(FlowOptions.maxBatchBytes, text), bytes) }
  }

  test("a value that does not fit is refused with the option, the value and what would") {
    val misfits = Seq(
      ("batchSize", "0", "auto or a whole number"),
      ("batchSize", "1.5", "whole number"),
      ("concurrency", "99999999999", "whole number"),
      ("requestTimeout", "30", "with its unit"),
      ("retryDeadline", "-1s", "duration"),
      ("maxMemory", "128", "from 1m"),
      ("maxErrorRatio", "NaN", "from 0 to 1"),
      ("ordered", "yes", "true or false"),
      ("onError", "skip", "fail, keep"),
      ("width", null, "whole number")
    )
    misfits.foreach { case (key, value, cure) =>
      val message = refusal(scorer.option(key, value))
      assert(Seq(key, s"'$value'", cure).forall(message.contains), message)
    }
  }

  test("an unknown key names its nearest match") {
    assertEquals(refusal(scorer.option("batch_size", 1)), "Unknown option 'batch_size'. Did you mean 'batchSize'?")
    assert(refusal(scorer.option("concurency", 1)).contains("'concurrency'"))
    assert(refusal(scorer.option("inputPrice", 1)).contains("'price.input'"))
  }

  test("false does not turn a cache on, under that name") {
    assertEquals(
      refusal(scorer.option("cache", false)),
      "The option cache must be left out, or a folder's path without ~, not 'false'."
    )
    for (name <- Seq("cache", "cacheScope", "pageParam"); value <- Seq("True", " off", "None"))
      assert(refusal(scorer.option(name, value)).contains("left out"), (name, value))
    scorer.option("cache", "./false")
  }

  test("a name from another client gets its cure, and one that is like nothing gets no suggestion") {
    val brought = Seq("api_key" -> "bearerToken", "temperature" -> "params", "timeout" -> "requestTimeout") ++
      Seq("max_tokens" -> "'maxTokens'", "subscriptionKey" -> "header.api-key", "errorCol" -> "onError")
    for ((name, cure) <- brought) assert(refusal(scorer.option(name, 1)).contains(cure), name)
    for (name <- Seq("colour", "x", "stream", "tools", "user"))
      assertEquals(
        refusal(scorer.option(name, 1)),
        s"Unknown option '$name'. The manual's page on options lists them all."
      )
  }

  test("a URL that ends with /v1 names the route that it lacks, unless it may be a raw server's") {
    def resolve(hasText: Boolean, options: (String, String)*) =
      SettingsResolver.resolve(Vector("https://llm/v1/"), options.toMap, Map.empty, hasText)
    assert(refusal(resolve(hasText = true)).contains("/chat/completions"))
    assert(refusal(resolve(hasText = false, "model" -> "m")).contains("/chat/completions"))
    assertEquals(Protocols.of(resolve(hasText = false)).name, "raw")
    assertEquals(Protocols.of(resolve(hasText = true, "protocol" -> "json")).name, "json")
  }

  test("the Spark configuration is the weakest, and its mistakes name their key") {
    val configuration = Map("spark.sluice.batchsize" -> "5", "spark.sluice.prefetch" -> "6", "spark.app.name" -> "x")
    val settings = SettingsResolver.resolve(Vector(Url), Map("batchSize" -> "7"), configuration)
    assertEquals((settings(FlowOptions.batchSize), settings(FlowOptions.prefetch)), (7, 6))
    val message = refusal(SettingsResolver.resolve(Vector(Url), Map.empty, Map("spark.sluice.prefech" -> "6")))
    assert(message.startsWith("spark.sluice.prefech: "), message)
  }

  test("score refuses onError=keep, and points to tryScore") {
    assert(refusal(scorer.option("onError", "keep").score).contains("tryScore"))
  }

  private def scoreService(keys: (String, String)*) =
    Scorer.fromScoreService(keys.map { case (key, value) => s"scoreService.$key" -> value }.toMap)

  test("the akka client's keys make a scorer") {
    val keys = Seq("batchSize" -> "100", "parallelismLevel" -> "16", "batchesRequestCount" -> " 4 ")
    assertEquals(
      scoreService(keys ++ Seq("host" -> "models", "port" -> "8099"): _*).toString,
      "Scorer(http://models:8099/score, batchSize=100, concurrency=16, prefetch=4, protocol=raw)"
    )
    assertEquals(scoreService("host" -> "::1", "port" -> "81").urls, Vector("http://[::1]:81/score"))
  }

  test("a mistake in the akka client's keys names the key") {
    assertEquals(refusal(Scorer.fromScoreService(new java.util.Properties().getProperty)), "Set scoreService.host.")
    assertEquals(refusal(scoreService("host" -> "models")), "Set scoreService.port.")
    assert(refusal(scoreService("host" -> "http://models", "port" -> "1")).startsWith("scoreService.host"))
    assert(refusal(scoreService("host" -> "models", "port" -> "http")).startsWith("scoreService.port"))
    val zero = refusal(scoreService("host" -> "models", "port" -> "1", "parallelismLevel" -> "0"))
    assert(zero.startsWith("scoreService.parallelismLevel"), zero)
  }
}
