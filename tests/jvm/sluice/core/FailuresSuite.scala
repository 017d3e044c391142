package sluice.core

import sluice.{Scorer, SluiceException}
import sluice.testing._

/** Failures that end a stream. */
class FailuresSuite extends EngineSuite {
  private def impatient(url: String) = Scorer(url).options(
    Map("batchSize" -> "10", "concurrency" -> "1", "retryDeadline" -> "600ms", "startupTimeout" -> "600ms")
  )

  private def failureOf(scorer: Scorer) = intercept[SluiceException](scorer.score(Model.rows(100)).toVector)

  private def wrongLength(change: Vector[Float] => Vector[Float]): Request => Reply =
    request => Reply.scores(change(Model.scores(request)))

  /** The server treats the fourth batch's rows with `misbehave`. */
  private def failsInMidStream(name: String, kind: String, status: Option[Int], says: String*)(
      misbehave: Request => Reply
  ): Unit = test(s"$name names the URL, the cause and the row, and stops the stream") {
    val server =
      serve(request => if (request.rows().head(0).toInt / 10 == 3) misbehave(request) else Model.handler()(request))
    val rows = new CountedRows
    val options = Map("prefetch" -> "1", "requestTimeout" -> "150ms", "maxReplyBytes" -> "1k", "retryDeadline" -> "1m")
    val scores = impatient(server.url).options(options).score(rows)
    assertEquals(Vector.fill(30)(scores.next()), Model.expected(30))

    val failure = intercept[SluiceException](scores.next())
    assertEquals((failure.kind, failure.status), (kind, status), failure.getMessage)
    assertContains(
      failure.getMessage,
      Seq(server.url, "'row-3") ++ status.filter(_ != 200).map(_.toString) ++ says: _*
    )

    assertEngineIdle()
    val (read, sent) = (rows.read, server.requests)
    assert(intercept[SluiceException](scores.hasNext) eq failure)
    Thread.sleep(100)
    assertEquals(rows.read, read)
    assert(server.requests <= sent + 1, "only the one request that was on its way may still arrive")
  }

  failsInMidStream("a 400", "rejected", Some(400), "no such category")(_ => Reply.text(400, "no such category"))
  failsInMidStream("a 500", "rejected", Some(500), "Traceback")(_ => Reply.text(500, "Traceback"))
  failsInMidStream("a lasting 503", "rejected", Some(503), "draining")(_ => Reply.text(503, "draining"))
  failsInMidStream("a timeout", "timeout", None)(_ => Reply.stall)
  failsInMidStream("a reply that stops half way", "timeout", None)(Model.handler()(_).without(7).thenStall)
  failsInMidStream("a truncated reply", "connection", Some(200))(Model.handler()(_).without(7).thenClose)
  failsInMidStream("a closed connection", "connection", None)(_ => Reply.hangUp)
  failsInMidStream("a score too few", "reply", Some(200), "0 bytes", "4 bytes")(wrongLength(_.tail))
  failsInMidStream("a score too many", "reply", Some(200), "8 bytes", "4 bytes")(wrongLength(_ :+ 0f))
  failsInMidStream("an empty reply", "reply", Some(200), "0 bytes")(wrongLength(_.take(0)))
  failsInMidStream("a reply of doubles", "reply", Some(200), "replyType=float64")(wrongLength(all => all ++ all))
  failsInMidStream("a reply announced as too large", "reply", Some(200), "maxReplyBytes") { _ =>
    Reply.raw("HTTP/1.1 200 OK\r\nContent-Length: 9000000000\r\n\r\n").thenStall
  }
  failsInMidStream("a chunked reply that grows too large", "reply", Some(200), "maxReplyBytes") { _ =>
    Reply.chunked(new Array[Byte](5000), 100)
  }

  test("a refused connection names the URL, a batch and its attempts") {
    val url = ScriptedServer.deadUrl()
    val failure = failureOf(impatient(url).option("retryDeadline", "1h"))
    assertEquals((failure.kind, failure.status), ("connection", None))
    assertContains(failure.getMessage, url, "refused", "id 'row-", "startupTimeout")
    assert(!failure.getMessage.contains(" 0 attempts"), failure.getMessage)
  }

  for (status <- Seq(401, 404, 405))
    test(s"a $status from a service that has never answered fails at once") {
      val server = serve(_ => Reply.text(status, "not here"))
      val failure = failureOf(Scorer(server.url).option("concurrency", 1).option("batchSize", 100))
      assertEquals(failure.status, Some(status))
      assertContains(failure.getMessage, server.url, "not here", "'row-0'")
      assertEquals(server.requests, 1)
    }

  test("a redirect to another origin is reported with its target, and not followed") {
    val target = serve()
    val failure = failureOf(impatient(serve(_ => Reply.text(307, "", "Location" -> target.url)).url))
    assertContains(failure.getMessage, "307", target.url)
    assertEquals(target.connections, 0)
  }

  test("a server that does not speak HTTP is said not to") {
    val server = serve(_ => Reply.raw("SSH-2.0-OpenSSH_9.2\r\n").thenClose)
    assertContains(failureOf(impatient(server.url)).getMessage, server.url, "HTTP")
  }

  test("a long message keeps both its ends, whatever its bytes") {
    val text = Reply.raw("first words " + "\u00ff\u00c3" * 50000 + " last words").bytes
    val message = failureOf(impatient(serve(_ => Reply.http(404, text)).url)).getMessage
    assertContains(message, "first words", "last words")
    assert(message.length < 4000, message.length)
  }

  test("serverMessages=false leaves the server's text out, and the URL's query is never shown") {
    val server = serve(_ => Reply.text(404, "income=91000"))
    val message = failureOf(impatient(server.urlOf("/score?key=hunter2")).option("serverMessages", false)).getMessage
    assertContains(message, server.url, "404")
    assert(!message.contains("income") && !message.contains("hunter2"), message)
  }
}
