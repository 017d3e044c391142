package sluice.spark

import java.io.ByteArrayOutputStream
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.atomic.AtomicInteger
import java.util.zip.GZIPOutputStream

import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Reply, ScriptedServer}

/** Errors that come under a status which says something else, and data that looks like an error. */
class PassingErrorsSuite extends FrameSuite {
  private val record = Reply.json("""{"data":{"n":7},"results":[7]}""")
  private val id = Seq("id")
  private def ids(count: Long) = spark.range(0, count, 1, 1).toDF()
  private def lookUp(server: ScriptedServer) = Scorer(server.urlOf("/items/{id}"))

  private def gzipped(text: String) = {
    val bytes = new ByteArrayOutputStream
    val out = new GZIPOutputStream(bytes)
    out.write(text.getBytes(UTF_8))
    out.close()
    Reply.http(200, bytes.toByteArray, "Content-Encoding" -> "gzip")
  }

  private val throttled = """{"data":{"n":null},"errors":[{"extensions":{"code":"THROTTLED"}}]}"""
  private val refusals = Seq(
    "403 with Retry-After" -> Reply.text(403, "slow down", "Retry-After" -> "1"),
    "402 with Retry-After" -> Reply.text(402, "slow down", "Retry-After" -> "1"),
    "GraphQL's THROTTLED" -> Reply.json(throttled),
    "the same in gzip" -> gzipped(throttled),
    "OVER_QUERY_LIMIT" -> Reply.json("""{"results":[],"status":"OVER_QUERY_LIMIT"}"""),
    "SageMaker without capacity" ->
      Reply.text(400, """{"Message":"Inference Component has no capacity."}""", "x-amzn-ErrorType" -> "ValidationError")
  )

  for ((name, refusal) <- refusals) test(s"$name is waited out, from the first request on") {
    val server = serve(request => if (request.number <= 2) refusal else record)
    val scorer = lookUp(server).option("replyPath", "data.n")
    assertEquals(ids(5).score(scorer, id).select("score").collect().toSeq, Seq.fill(5)(Row(7.0)))
    assertEquals(server.requests, 7)
  }

  test("an empty list beside OVER_QUERY_LIMIT is no answer, whatever is read of it") {
    for (
      options <- Seq(
        Map("replyPath" -> "results", "outputType" -> "array<int>"),
        Map("outputType" -> "results array<int>"),
        Map("outputType" -> "status string, results array<int>")
      )
    ) {
      val server = serve(request => if (request.number == 1) refusals.toMap.apply("OVER_QUERY_LIMIT") else record)
      assertContains(ids(1).score(lookUp(server).options(options), id).toJSON.head(), "[7]")
    }
  }

  private val chatRefusals = Seq(
    "insufficient_quota" -> Reply.text(429, """{"error":{"code":"insufficient_quota"}}"""),
    "an error after blank lines" -> Reply.json("\n \n" * 3000 + """{"error":{"code":504}}"""),
    "an error in a choice" -> Reply.json("""{"choices":[{"message":{"content":"y"},"error":{"code":502}}]}""")
  )

  for ((name, refusal) <- chatRefusals) test(s"$name after successes is retried") {
    val answer = Reply.json("""{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]}""")
    val server = serve(request => if (request.number == 4) refusal else answer)
    val scorer = Scorer(server.urlOf("/v1/chat/completions")).option("prompt", "{id}").option("concurrency", 1)
    assertEquals(ids(6).score(scorer, id).select("score").collect().toSeq, Seq.fill(6)(Row("yes")))
    assertEquals(server.requests, 7)
  }

  test("a record with an error of its own is data, if that or its other values were asked for") {
    val server = serve(_ => Reply.json("""{"amount":10,"error":{"code":503}}"""))
    def read(outputType: String) = ids(1).score(lookUp(server).option("outputType", outputType), id).head().get(1)
    assertEquals(read("error struct<code:int>"), Row(Row(503)))
    assertEquals(read("amount int"), Row(10))
    assertEquals(server.requests, 2)
  }

  test("a zero beside a failed status is data only if nothing that was asked for is empty") {
    val scorer = lookUp(serve(_ => Reply.json("""{"status":"error","total":0,"items":[]}"""))).option("onError", "keep")
    def read(outputType: String) = ids(1).score(scorer.option("outputType", outputType), id).head().get(1)
    assertEquals((read("total int"), read("total int, items array<string>")), (Row(0), null))
  }

  test("retryWhen asks again until the reply is ready, and holds up no other row") {
    val asked = new AtomicInteger
    val server = serve { request =>
      val isReady = request.target != "/items/1" || asked.incrementAndGet() > 2
      Reply.json(s"""{"jobs":[{"done":true},{"done":$isReady}],"n":${if (isReady) 7 else 0}}""")
    }
    val scorer = lookUp(server).option("outputName", "n").option("retryWhen", "state=queued, jobs.*.done=False")
    assertEquals(ids(20).score(scorer, id).select("score").collect().toSeq, Seq.fill(20)(Row(7.0)))
    assertEquals(server.requests, 22)
  }

  test("a reply that meets errorWhen, or retryWhen for too long, is its row's error") {
    val server = serve(request => Reply.json(s"""{"code":${request.target.last}.0,"n":7}"""))
    val options = Map("retryWhen" -> "code=1", "errorWhen" -> "code=2", "retryDeadline" -> "1s", "onError" -> "keep")
    val rows = ids(4).score(lookUp(server).option("outputName", "n").options(options), id)
    val found = rows.select("score", "score_error.kind", "score_error.message").collect().toSeq
    assertEquals(
      found.map(row => Row(row(0), row(1))),
      Seq(Row(7.0, null), Row(null, "reply"), Row(null, "reply"), Row(7.0, null))
    )
    assertContains(found(1).getString(2), "retryWhen (code=1)", "retryDeadline")
    assertContains(found(2).getString(2), "errorWhen (code=2)")
  }

  test("in a batch, a condition is about each result") {
    val server = serve { request =>
      val results = "\\d+".r.findAllIn(request.text).map(n => s"""{"state":"${if (n == "5") "A|B" else "OK"}","p":1}""")
      Reply.json(results.mkString("""{"results":[""", ",", "]}"))
    }
    val options = Map("protocol" -> "json", "replyPath" -> "results", "outputName" -> "p", "onError" -> "keep")
    val scored = ids(8).score(Scorer(server.url).options(options).option("errorWhen", "state='A|B'"), id)
    assertEquals(scored.select("score").collect().toSeq, Seq.fill(8)(Row(1.0)).updated(5, Row(null)))
  }

  test("a condition that is not PATH=VALUE is refused") {
    for (
      text <- Seq(
        "PENDING",
        "status!=OK",
        "a..b=1",
        "=1",
        "s=A|B",
        "s=A or s=B",
        "s=A; s=B",
        "s=A*",
        "/s=A",
        "s='A' or s='B'"
      )
    )
      assertRefused("retryWhen", "PATH=VALUE")(
        ids(1).score(Scorer("http://127.0.0.1:1/{id}").option("retryWhen", text), id)
      )
  }
}
