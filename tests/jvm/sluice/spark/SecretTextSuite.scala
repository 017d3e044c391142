package sluice.spark

import java.io.File
import java.net.URLDecoder
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.concurrent.atomic.AtomicReference

import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.ml.ScoreTransformer
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** `{env:NAME}` and `{file:PATH}` within a URL, a header and `params`. */
class SecretTextSuite extends JobSuite {
  private val Awkward = """a b/c+d&e=%41"\{id}{env:JAVA_HOME}é"""
  private val Encoded = "a%20b%2Fc%2Bd%26e%3D%2541%22%5C%7Bid%7D%7Benv%3AJAVA_HOME%7D%C3%A9"

  private def reference(value: String) = s"{file:${file("a key?#&", value)}}"
  private def rows = frame("id string", Row("{env:JAVA_HOME}"))

  private final class Recorder {
    private val seen = new AtomicReference[Request]
    val server = serve { request => request.body; seen.set(request); Reply.json("[1]") }
    def take(): Request = seen.getAndSet(null)
  }

  test("a secret is escaped for its place, and neither it nor a row is searched for placeholders") {
    val recorder = new Recorder
    val (secret, inHeader) = (reference(Awkward), Awkward.init)
    val scorer = Scorer(recorder.server.urlOf(s"/k$secret/{id}?k=$secret"))
      .option("header.Authorization", s"Token ${reference(inHeader)}")
      .option("header.X-Row", s"{{{id}}} ${reference(inHeader)}")
      .options(Map("params" -> s"""{"a": {"b": ["<$secret>"]}, "c": "{id}"}""", "method" -> "POST"))
    rows.score(scorer, Seq("id")).collect()
    val request = recorder.take()
    assertEquals(request.target, s"/k$Encoded/%7Benv%3AJAVA_HOME%7D?k=$Encoded")
    assertEquals(request.headers("authorization"), s"Token $inHeader")
    assertEquals(request.headers("x-row"), s"{{env:JAVA_HOME}} $inHeader")
    assertEquals(request.text, """{"a": {"b": ["<a b/c+d&e=%41\"\\{id}{env:JAVA_HOME}é>"]}, "c": "{id}"}""")
  }

  test("SQL, a saved stage and the ready job fill them too, and the URL still shows its protocol") {
    val recorder = new Recorder
    val url = recorder.server.urlOf("/{env:JAVA_HOME}/invocations?key={env:JAVA_HOME}")
    val options = Map("header.X-Key" -> "Token {env:JAVA_HOME}", "params" -> """{"api_key": "{env:JAVA_HOME}"}""")
    def assertFilled() = {
      val (request, home) = (recorder.take(), sys.env("JAVA_HOME"))
      assertEquals(URLDecoder.decode(request.target, "UTF-8"), s"/$home/invocations?key=$home")
      assertEquals(request.headers("x-key"), s"Token $home")
      assertContains(request.text, s""""params":{"api_key": "$home"}""", "dataframe_split")
    }
    val written = options.map { case (name, value) => s"`$name` '$value'" }.mkString(", ")
    spark.sql(s"CREATE TEMPORARY VIEW filled USING sluice OPTIONS (function 'filled', url '$url', $written)")
    spark.sql("SELECT filled(id => 'a')").collect()
    assertFilled()

    val path = newPath("stage")
    new ScoreTransformer().setScorer(Scorer(url).options(options)).setInputCols(Array("id")).save(path)
    ScoreTransformer.load(path).transform(rows).collect()
    assertFilled()

    val flags = options.toSeq.map { case (name, value) => s"--option=$name=$value" }
    job(Seq("--url", url, "--input", file("in.csv", "id\na\n"), "--features=id", "--check") ++ flags: _*).succeeded()
    assertFilled()
  }

  test("a reference without its braces is refused, and a tag that resembles one is sent") {
    val recorder = new Recorder
    def score(target: String, options: (String, String)*) =
      rows.score(Scorer(recorder.server.urlOf(target)).option("protocol", "rest").options(options.toMap), Seq("id"))
    for (target <- Seq("/?key=env:NAME", "/?k=env:NAME", "/env:NAME/a", "/?token=file:/run/key"))
      assertRefused("The URL", "as those words", "{env:NAME}")(score(target))
    Seq(
      "header.Authorization" -> "Token env:KEY",
      "header.X-Mine" -> "Bearer file:/run/key",
      "header.X-Key" -> "{env:hush-1}",
      "bearerToken" -> "Bearer env:key",
      "params" -> """{"api_key": "env:key"}"""
    ).foreach(option => assertRefused("The option", "as those words", "{env:NAME}")(score("/", option)))
    assert(!intercept[IllegalArgumentException](score("/{env:hush-1}")).getMessage.contains("hush"))
    score("/?tag=env:prod&from=file:/data&q=env%3APROD").collect()
    assertEquals(recorder.take().target, "/?tag=env:prod&from=file:/data&q=env%3APROD")
  }

  test("a secret that is missing or has a line break is named, and nothing is sent") {
    val server = serve()
    def failure(scorer: Scorer) =
      taskFailure(rows.score(scorer.option("protocol", "rest"), Seq("id")).collect()).getMessage
    assertContains(
      failure(Scorer(server.urlOf("/?k={env:SLUICE_NEVER_SET}"))),
      "SLUICE_NEVER_SET",
      "the URL",
      "not set"
    )
    for (row <- Seq("", "{id}")) {
      val message = failure(Scorer(server.url).option("header.X-Key", s"$row ${reference("a\r\nX-Admin: 1")}!"))
      assertContains(message, "header.x-key", "line break")
    }
    assertEquals(server.requests, 0)
  }

  test("a literal secret is refused where Spark would show it") {
    val key = "Zq81xKp3Vd7Lw0Ty5Bn2Hs9Ce4"
    val flags = Seq("--input", "in.csv", "--check")
    for (
      words <- Seq(
        Seq(s"--url=http://models/$key/score"),
        Seq(s"--url=http://models/?key=$key"),
        Seq("--url=http://models/", s"""--option=params={"api_key": "$key"}""")
      )
    ) {
      val outcome = job(words ++ flags: _*)
      outcome.failed("holds a credential", "{env:NAME}")
      assert(!outcome.err.contains(key), outcome.err)
    }
    assertRefused("The URL", "{env:NAME}") {
      spark.sql(s"CREATE TEMPORARY VIEW shown USING sluice OPTIONS (function 'shown', url 'http://models/$key')")
    }
  }

  // The folder's name is the one that the first release with a cache gave it.
  test("a definition with literal secrets keeps its digest, and its summary shows none") {
    val (proxy, cache) = (serve(_ => Reply.json("1")), newDirectory())
    val scorer = Scorer("http://model.invalid/Zq81xKp3Vd7Lw0Ty5Bn2Hs9Ce4/{id}?key=hush")
      .options(Map("params" -> """{"api_key": "hush"}""", "method" -> "POST", "header.X-Session-Id" -> "hush"))
      .options(Map("header.X-Api-Key" -> "hush", "header.Authorization" -> "Bearer {id}"))
    Files.createDirectory(cache.resolve("07c031673f80b9a2"))
    val options = Map("proxy" -> proxy.urlOf(""), "cache" -> cache.toString, "cacheMode" -> "adopt")
    rows.score(scorer.options(options), Seq("id")).collect()
    assertEquals(cache.toFile.list.filter(_.head.isLetterOrDigit).toSeq, Seq("07c031673f80b9a2"))
    val summary = Files.readAllBytes(new File(cache.toFile, "07c031673f80b9a2/_scorer.txt").toPath)
    assertContains(new String(summary, UTF_8), "url: http://model.invalid/***/{id}\n")
  }
}
