package sluice.spark

import java.net.URLDecoder
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.Arrays.asList
import java.util.concurrent.LinkedBlockingQueue
import java.util.zip.GZIPInputStream

import scala.util.{Random, Try}

import org.apache.spark.sql.{DataFrame, Row}

import sluice.{Scorer, SluiceException}
import sluice.internal.options.SecretText
import sluice.sql.Scoring
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** `preview`'s commands, run by a real shell and a real curl, and what `check` says of a reply. */
class PreviewSuite extends FrameSuite {
  private val Secret = "marker-Zq81xKp3Vd7Lw0Ty5Bn2"
  private val Hostile =
    Seq("it's $(touch hit) `touch hit` \\n \\c !! \"%s\" {a,b} [1-2]", "@/etc/hostname", s"ä🏥${0x202e.toChar}")

  private final class Recorder {
    private val seen = new LinkedBlockingQueue[Request]
    val server = serve { request =>
      request.body
      seen.add(request)
      Reply.text(402, "")
    }

    /** Checks that the command sends what the scorer does, and gives it. */
    def compare(scorer: Scorer, rows: DataFrame, variables: (String, String)*): String = {
      val command = scorer.preview(rows, rows.columns.toSeq)
      assertEquals(seen.size, 0)
      assert(command.forall(letter => letter == '\n' || !letter.isControl) && !command.contains(0x202e.toChar), command)
      taskFailure(rows.score(scorer.option("batchSize", 5).option("concurrency", 1), rows.columns.toSeq).collect())
      val own = seen.poll()
      for (shell <- Seq("sh", "bash")) {
        seen.clear()
        val directory = newDirectory()
        val script = Files.write(directory.resolve("command"), command.getBytes(UTF_8))
        val process = new ProcessBuilder(shell, script.toString).directory(directory.toFile).inheritIO()
        (variables :+ ("no_proxy" -> "*")).foreach { case (name, value) => process.environment.put(name, value) }
        assertEquals(process.start().waitFor(), 0, command)
        assertEquals(parts(seen.poll()), parts(own), command)
        assertEquals(directory.toFile.list().toSeq, Seq("command"))
      }
      command
    }

    private def parts(request: Request) = {
      val isGzip = request.headers.contains("content-encoding")
      val plain =
        if (isGzip) new GZIPInputStream(new java.io.ByteArrayInputStream(request.body))
        else new java.io.ByteArrayInputStream(request.body)
      val body = Iterator.continually(plain.read()).takeWhile(_ >= 0).toVector
      // The shell's filter writes every byte of a secret with %, and in lower case.
      def spelled(text: String) = "%[0-9a-f]{2}(%[0-9a-f]{2}){3,}".r.replaceAllIn(
        text,
        found => SecretText.percentEncoded(URLDecoder.decode(found.matched, "UTF-8"))
      )
      val headers = request.headers -- Seq("user-agent", "accept", "content-length")
      (request.method, spelled(request.target), headers, spelled(body.map(_.toChar).mkString))
    }
  }

  private def texts(values: String*) = frame("text string", values.map(Row(_)): _*)

  test("the command sends each protocol's own request, whatever a row holds") {
    val recorder = new Recorder
    def at(path: String) = Scorer(recorder.server.urlOf(path))
    assertContains(
      recorder.compare(at("/invocations"), texts(Hostile.take(2): _*)),
      """--data-raw '{"dataframe_split":"""
    )
    recorder.compare(at("/v1/embeddings"), texts(Hostile: _*))
    recorder.compare(at("/v1/messages").option("prompt", "Q: {text}"), texts(Hostile.head))
    recorder.compare(at("/score"), table(3, partitions = 1).select("vector"))
    recorder.compare(
      at("/rows").option("protocol", "csv").option("csvHeader", true),
      texts("a\tb\r\nc", s"${27.toChar}[2J")
    )
    recorder.compare(at("/invocations").option("requestCompression", "gzip"), texts(Hostile: _*))
    for (text <- Hostile) {
      recorder.compare(at("/users/{text}?q={text}").option("header.X-Row", "{text}"), texts(text))
      recorder.compare(at("/").option("protocol", "rest").option("body", "raw"), texts(text))
    }
    val bytes = new Array[Byte](200000)
    new Random(1).nextBytes(bytes)
    recorder.compare(at("/").option("protocol", "rest").option("body", "raw"), frame("file binary", Row(bytes)))
  }

  test("the command holds no secret, and reads each from where the option does") {
    val recorder = new Recorder
    val file = Files.write(newDirectory().resolve("it's a key"), s"$Secret\n".getBytes(UTF_8))
    val scorer = Scorer(
      recorder.server.urlOf(
        s"/invocations?api-version=2024-02-15-preview&key=$Secret&v='1'&fields=name,address,phone,email&author=a?b&path=$Secret"
      )
    )
      .options(Map("bearerToken" -> Secret, "header.X-Api-Key" -> Secret, "header.X-Team" -> "it's ours"))
      .options(Map("header.X-Filed" -> s"file:$file", "header.X-Home" -> "env:JAVA_HOME"))
    val command = recorder.compare(
      scorer,
      texts("a"),
      Seq("BEARER_TOKEN", "X_API_KEY", "KEY", "PATH").map(name => s"SLUICE_$name" -> Secret): _*
    )
    assert(!command.contains(Secret), command)
    assertContains(command, "api-version=2024-02-15-preview", "{JAVA_HOME:?}")
  }

  test("the command reads a secret in a path, a query, a header or params, and escapes it for its place") {
    val recorder = new Recorder
    val awkward = """a+b/c= "d\ {text}"""
    val file = Files.write(newDirectory().resolve("key"), awkward.getBytes(UTF_8))
    val scorer = Scorer(recorder.server.urlOf(s"/v2/$Secret/{text}?key=1&home={env:JAVA_HOME}&k={file:$file}"))
      .option("method", "POST")
      .option("header.X-Login", s"Token {file:$file}")
      .option("header.X-Row", s"{text} {file:$file}")
      .option("params", s"""{"key": "other-$Secret", "pin": "<{file:$file}>"}""")
    val variables = Seq("SLUICE_V2" -> Secret, "SLUICE_KEY" -> "1", "SLUICE_KEY_2" -> s"other-$Secret")
    for (option <- Seq("body" -> "json", "body" -> "form", "requestCompression" -> "gzip")) {
      val command = recorder.compare(scorer.options(Map(option)), texts("{env:JAVA_HOME}"), variables: _*)
      for (hidden <- Seq(Secret, "a+b", "a%2Bb", sys.env("JAVA_HOME"))) assert(!command.contains(hidden), command)
    }
  }

  test("a key is masked whatever else its value holds") {
    val scorer = Scorer(serve().urlOf("/a?token=hidden?hidden&api_key=hidden{text}&pwd=hidden&key={text}"))
    val command = scorer.preview(texts("shown"), Seq("text"))
    assert(!command.contains("hidden") && command.contains("&key=shown'"), command)
  }

  test("an error gets no suggestion, and a wrong path or a second list does") {
    def report(reply: String, options: (String, String)*) =
      check(Scorer(serve(_ => Reply.json(reply)).url).options(options.toMap))
    for (
      reply <- Seq(
        """{"error": "invalid key"}""",
        """{"status": "error", "message": "quota"}""",
        """{"detail": "no"}"""
      )
    )
      assert(!report(reply, "protocol" -> "rest").contains("to read"), reply)
    assertContains(
      report("[1, 2]", "protocol" -> "json", "replyPath" -> "data"),
      """outputType="double", and no replyPath"""
    )
    val twoLists = """{"classes": ["a", "b"], "result": {"scores": [0.5, 0.1]}, "v": 1}"""
    assertContains(
      report(twoLists, "protocol" -> "json"),
      """replyPath="classes"; or outputType="double", replyPath="result.scores""""
    )
  }

  onBothRoutes("check, preview and estimate write a row as the job does") { route =>
    val bodies = new LinkedBlockingQueue[String]
    val server = serve { request =>
      bodies.add(request.text)
      Reply.json("1")
    }
    val scorer = route(Scorer(server.url)).option("protocol", "rest").option("outputType", "int")
    // A `Row` holds this day in a calendar that lacks it, so the routes differ.
    val rows = spark.sql("SELECT date'1582-10-10' AS day, array(timestamp'1500-01-02 03:04:05Z') AS times")
    val features = rows.columns.toSeq
    rows.score(scorer, features).collect()
    val sent = bodies.poll()
    if (scoreNodes(rows.score(scorer, features)).nonEmpty) assertContains(sent, "1582-10-10")
    assertContains(scorer.preview(rows, features), sent)
    Scoring.checkReport(rows, scorer, asList(features: _*))
    scorer.estimate(rows, features)
    assertEquals(bodies.toArray.toSeq, Seq[AnyRef](sent, sent))
  }

  test("rows that cannot be sent are named") {
    val rows = frame("vector array<float>", Row(null))
    assertRefused("None of the first rows would be sent", "null")(
      Scorer(serve().url).option("onError", "keep").preview(rows, vector)
    )
  }

  private def check(scorer: Scorer) = Try(Scoring.checkReport(texts("a", "b"), scorer, asList("text"))).recover {
    case failure: SluiceException => failure.getMessage
  }.get

  test("check shows the reply, and the options that read all of it") {
    val (batch, single, mlflow) = (Map("protocol" -> "json"), Map("protocol" -> "rest"), Map("protocol" -> "mlflow"))
    Seq(
      (batch, """{"v": 3, "result": {"scores": [0.5, 1]}}""", """outputType="double", replyPath="result.scores""""),
      (
        batch,
        """[{"p": [1, NaN], "a b": null}, {"p": [], "a b": "x"}]""",
        """outputType="struct<p:array<double>,`a b`:string>""""
      ),
      (
        batch,
        """{"out": {"p": [1, 2], "ok": [true, false]}, "n": 2}""",
        """outputType="struct<p:double,ok:boolean>", replyPath="out""""
      ),
      (
        single,
        """{"data": {"user": {"name": "Ada", "at": {"zip_id": 1}}}}""",
        """outputType="struct<name:string,at:struct<zip_id:bigint>>", replyPath="data.user""""
      ),
      (single, """{"u7": {"p": 1}}""", """outputType="map<string,struct<p:double>>""""),
      (single, """{"boxes": [{"label": "cat"}]}""", """outputType="array<struct<label:string>>", replyPath="boxes""""),
      (mlflow, """{"predictions": ["yes", "no"]}""", """outputType="string""""),
      (mlflow, """{"predictions": [[0.25, 0.75], [1, 0]]}""", """outputType="array<double>"""")
    ).foreach { case (options, reply, suggestion) =>
      val scorer = Scorer(serve(_ => Reply.json(reply)).url).options(options)
      assertContains(check(scorer) + "\n", s"\nreply: 200 $reply\n", s"to read all of it: $suggestion\n")
      val suggested = """(\w+)="([^"]*)"""".r.findAllMatchIn(suggestion).map(found => found.group(1) -> found.group(2))
      val report = check(scorer.options(suggested.toMap))
      assert(report.contains("first scores:") && !report.contains("to read all") && !report.contains("null\n"), report)
    }
  }

  test("a reply is quoted without secrets, described if it is no text, and left out on request") {
    val echoing = Scorer(serve(request => Reply.json(s"""{"a": "${request.headers("authorization")}", "b": 1}""")).url)
      .options(Map("protocol" -> "json", "bearerToken" -> Secret))
    assertContains(check(echoing), """reply: 200 {"a": "Bearer ***", "b": 1}""")
    val short = Scorer(serve(_ => Reply.json("[0.5]")).url).option("protocol", "json").option("outputIndex", 1)
    val failure = taskFailure(texts("a").score(short, Seq("text")).collect())
    assertContains(failure.getMessage, "The server said: 0.5")
    assert(!check(echoing.option("serverMessages", false)).contains("Bearer"))
    val report = Scoring.checkReport(table(2), new CountingModel().scorer, asList("vector"))
    assertContains(report, "reply: 200 8 bytes that are not text")
  }
}
