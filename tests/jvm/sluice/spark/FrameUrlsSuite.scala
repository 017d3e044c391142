package sluice.spark

import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.internal.lease.JobLimits
import sluice.internal.protocol.ProtocolOptions
import sluice.internal.stream.SettingsResolver
import sluice.sql.Scoring
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** A column of URLs and the other forms of `rest`, on real sockets. Only this test's own loopback servers are named. */
class FrameUrlsSuite extends FrameSuite {
  private val files = Scorer("{url}").options(Map("replyFormat" -> "text", "allowHosts" -> "127.0.0.1"))

  private def urls(all: Seq[String]) = frame("url string", all.map(Row(_)): _*)

  onBothRoutes("a host gets credentials only if it is the scorer's own, also after a redirect") { route =>
    val seen = new ConcurrentLinkedQueue[Request]
    val other = serve { request => seen.add(request); Reply.text(200, "file", "ETag" -> "a", "etag" -> "b") }
    val own = serve { request =>
      seen.add(request)
      Reply.text(302, "", "Location" -> other.urlOf("/stored?sig=1"))
    }
    val scorer = route(Scorer(own.urlOf("/{id}"))).options(
      Map("replyFormat" -> "text", "allowHosts" -> "127.0.0.1", "replyHeaders" -> "ETag", "basicUser" -> "ada") ++
        Map("header.X-Key" -> "k", "header.X-Row" -> "{id}", "header.User-Agent" -> "crawler")
    )
    val found = table(1).score(scorer, Seq("id")).select("score", "score_details.attempts", "score_details.headers")
    assertEquals(found.collect().toSeq, Seq(Row("file", 2, Map("etag" -> "a, b"))))
    val (first, second) = (seen.poll(), seen.poll())
    assertEquals(Seq("authorization", "x-key", "x-row").map(first.headers), Seq("Basic YWRhOg==", "k", "0"))
    assertEquals(second.headers, Map("host" -> s"127.0.0.1:${other.port}", "user-agent" -> "crawler"))
  }

  test("connections stay few over many hosts, and each host has its limit") {
    val servers = Vector.fill(150)(serve(request => Reply.text(200, request.target)))
    val all = for (n <- 0 until 6; server <- servers) yield server.urlOf(s"/$n")
    val found = urls(all).score(files, Seq("url")).where("endswith(url, score)")
    assertEquals(found.count(), all.size.toLong)
    assertEquals(servers.map(_.requests).distinct, Vector(6))
    assert(servers.map(_.connections).sum > 256)
    assert(gauges().connections <= 256, gauges())
  }

  test("a column of URLs works with a cache and in a saved pipeline") {
    val server = serve(request => Reply.text(200, request.target))
    val scorer = files.option("cache", newDirectory().toString).option("replyHeaders", "ETag")
    val rows = urls(Seq("/a", "/b", "/a").map(server.urlOf) :+ null)
    val saved = newDirectory().resolve("model").toString
    new sluice.ml.ScoreTransformer().setScorer(scorer).setInputCols(Array("url")).save(saved)
    val wider = scorer.option("allowHosts", "127.0.0.1,localhost")
    for (scored <- Seq(sluice.ml.ScoreTransformer.load(saved).transform(rows), rows.score(wider, Seq("url"))))
      assertEquals(scored.collect().toSeq.map(_.getString(1)), Seq("/a", "/b", "/a", null))
    assertEquals(server.requests, 2)
  }

  private def settingsWith(options: (String, String)*) =
    SettingsResolver.resolve(Vector("{url}"), options.toMap, Map.empty)

  test("a secret in the body or a certificate goes only to the own scheme and port") {
    val secret = Seq("method" -> "POST", "params" -> """{"a":"{env:HOME}"}""")
    def admitted(entry: String, options: (String, String)*) =
      ProtocolOptions.config(settingsWith(options :+ ("allowHosts" -> entry): _*)).getAllowHosts.toSeq
    assertEquals(admitted("own.invalid"), Seq("own.invalid"))
    assertEquals(admitted("own.invalid", secret: _*), Seq("https://own.invalid:443"))
    assertEquals(admitted("own.invalid:8443", "certFile" -> "a.pem"), Seq("https://own.invalid:8443"))

    val (own, other) = (serve(_ => Reply.text(200, "own")), serve(_ => Reply.text(200, "other")))
    def scores(entry: String) = urls(Seq(own.url, other.url))
      .score(files.options(secret.toMap ++ Map("allowHosts" -> entry, "onError" -> "keep")), Seq("url"))
      .collect()
      .map(_.getString(1))
      .toSeq
    assertEquals(scores(s"127.0.0.1:${own.port}"), Seq[String](null, null))
    assertEquals(scores(s"http://127.0.0.1:${own.port}"), Seq("own", null))
    assertEquals((own.requests, other.requests), (1, 0))
  }

  test("answers to requests without credentials are not used once the host gets them") {
    val server = serve(request => Reply.text(200, request.headers.getOrElse("x-key", "anonymous")))
    val scorer = files.options(Map("cache" -> newDirectory().toString, "header.X-Key" -> "k"))
    def answer(entry: String) =
      urls(Seq(server.url)).score(scorer.option("allowHosts", entry), Seq("url")).head().getString(1)
    assertEquals(Seq("127.0.0.1", s"http://127.0.0.1:${server.port}").map(answer), Seq("anonymous", "k"))
  }

  test("scorers share a job's limit only if they allow the same hosts") {
    def claim(hosts: String) = JobLimits.claim(settingsWith("allowHosts" -> hosts))
    assertEquals(claim("a.invalid,b.invalid"), claim("b.invalid,a.invalid"))
    assertNotEquals(claim("a.invalid"), claim("b.invalid"))
  }

  test("preview shows credentials only for the scorer's own host") {
    val scorer =
      files.options(Map("allowHosts" -> "own.invalid,*.cdn.invalid", "basicUser" -> "env:HOME", "header.X-A" -> "1"))
    def command(url: String) = Scoring.preview(urls(Seq(url)), scorer, java.util.Arrays.asList("url"))
    assertContains(command("https://own.invalid/a b"), "'https://own.invalid/a%20b'", "--user", "HOME:?", "x-a: 1")
    assertEquals(command("https://a.cdn.invalid/"), "curl -sS -X GET --globoff 'https://a.cdn.invalid/'")
  }

  test("a host in allowHosts is not reached through a proxy") {
    val proxy = serve()
    val scorer = files.option("proxy", proxy.urlOf(""))
    val rows = urls(Seq(serve(_ => Reply.text(200, "direct")).url))
    assertContains(taskFailure(rows.score(scorer, Seq("url")).collect()).getMessage, "noProxy")
    assertEquals(rows.score(scorer.option("noProxy", "127.0.0.1"), Seq("url")).head().getString(1), "direct")
    assertEquals(proxy.connections, 0)
  }

  test("options that cannot work are refused on the driver, with the cure") {
    def score(url: String, features: String*)(options: (String, String)*) =
      table(1).score(Scorer(url).options(options.toMap), features)
    val (api, any) = ("http://127.0.0.1:1", "allowHosts" -> "*")
    assertRefused("needs allowHosts")(score("{name}", "name")())
    assertRefused("nothing beside it")(Scorer("{name}/a"))
    assertRefused("cdn.example")(files.option("allowHosts", "a*.example"))
    assertRefused("Cast it to string")(score("{id}", "id")(any))
    assertRefused("bearerToken may be a credential")(score("{name}", "name")(any, "bearerToken" -> "t"))
    assertRefused("header.x-a may be")(score("{name}", "name")("allowHosts" -> "a,b", "header.X-A" -> "t"))
    assertRefused("params holds a secret")(
      score("{name}", "name")(any, "method" -> "POST", "params" -> """{"a":"{env:K}"}""")
    )
    assertRefused("certificate")(score(s"$api/{id}", "id")(any, "certFile" -> "a.pem"))
    assertRefused("is for rest")(score(api, "id")(any, "protocol" -> "json"))
    assertRefused("URL's end")(score(s"$api/a{?id}&b=1", "id")())
    assertRefused("only one feature")(score(s"$api/{id*}/{name*}", "id", "name")())
    assertRefused("Write {id*}")(score(s"$api/{id}", "id")("matchOn" -> "id"))
    assertRefused("KEY=FEATURE")(score(api, "id", "name")("protocol" -> "rest", "matchOn" -> "key"))
    assertRefused("to an array")(score(s"$api/{id}", "id")("nextPage" -> "header:Link"))
    assertRefused("no cursor")(score(s"$api/{id}", "id")("nextPage" -> "header:Link", "pageParam" -> "p"))
    assertRefused("protocol=rest")(score(api, "id")("protocol" -> "json", "nextPage" -> "next"))
    assertRefused("its status")(score(s"$api/{id}", "id")("method" -> "HEAD", "outputType" -> "string"))
    assertRefused("Keep one")(score(api, "id")("basicUser" -> "a", "bearerToken" -> "t"))
  }
}
