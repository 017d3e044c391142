package sluice.core

import sluice.{Scorer, SluiceException}
import sluice.testing._

/** The ways in which real servers use HTTP. */
class HttpSuite extends EngineSuite {
  private def scorer(server: ScriptedServer) = Scorer(server.url).option("batchSize", 10).option("concurrency", 2)

  private def understands(name: String, keepsAlive: Boolean)(reply: Vector[Float] => Reply): Unit = test(name) {
    val server = serve(request => reply(Model.scores(request)))
    assertEquals(scorer(server).score(Model.rows(300)).toVector, Model.expected(300))
    assertEquals(server.requests, 30)
    if (keepsAlive) assert(server.connections <= 2, server.connections) else assertEquals(server.connections, 30)
  }

  understands("chunks that split a score", keepsAlive = true)(scores => Reply.chunked(Reply.floats(scores), 7))
  understands("a trailer after the chunks", keepsAlive = true) { scores =>
    Reply.chunked(Reply.floats(scores), 64).without(2) ++ Reply.raw("Server-Timing: model;dur=1\r\n\r\n")
  }
  understands("100 and 103 before the reply", keepsAlive = true) { scores =>
    Reply.raw("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n") ++ Reply.scores(scores)
  }
  understands("a long header", keepsAlive = true)(Reply.scores(_, "Set-Cookie" -> "x" * 12000))
  understands("Connection: close after every reply", keepsAlive = false)(
    Reply.scores(_, "Connection" -> "close").thenClose
  )
  understands("Connection: close from a server that waits for the client to", keepsAlive = false) {
    Reply.scores(_, "Connection" -> "close").thenStall
  }
  understands("HTTP/1.0, where the close ends the body", keepsAlive = false) { scores =>
    Reply.raw("HTTP/1.0 200 OK\r\n\r\n") ++ Reply(Reply.floats(scores)).thenClose
  }
  understands("a close after every reply, unannounced", keepsAlive = false)(Reply.scores(_).thenClose)

  test("idle connections that the server closed are replaced") {
    val server = serve()
    (1 to 5).foreach { _ =>
      assertEquals(scorer(server).score(Model.rows(100)).toVector, Model.expected(100))
      server.dropConnections()
    }
    assertEquals(server.requests, 50)
  }

  test("a kept-alive connection that closes as a request arrives has it sent again on a fresh one") {
    val server = serve(request => if (request.number == 2) Reply.hangUp else Model.handler()(request))
    assertEquals(scorer(server).option("concurrency", 1).score(Model.rows(20)).toVector, Model.expected(20))
    assertEquals((server.requests, server.connections), (3, 2))
  }

  test("bytes after a reply are never taken for the next one") {
    val server = serve(request => Model.handler()(request) ++ Reply.scores(Vector.fill(10)(-1f)))
    assertEquals(scorer(server).option("concurrency", 1).score(Model.rows(50)).toVector, Model.expected(50))
  }

  test("a connection is replaced at its maximum age") {
    val server = serve { request => Thread.sleep(10); Model.handler()(request) }
    val aging = scorer(server).option("concurrency", 1).option("maxConnectionAge", "50ms")
    assertEquals(aging.score(Model.rows(300)).toVector, Model.expected(300))
    assert(server.connections >= 3, server.connections)
  }

  // Far more than the sockets' buffers hold.
  private def scoreLargeBatch(server: ScriptedServer) = {
    val options = Map("batchSize" -> "4000", "maxBatchBytes" -> "64m", "startupTimeout" -> "10s")
    intercept[SluiceException](Scorer(server.url).options(options).score(Model.rows(4000, width = 2000)).toVector)
  }

  test("an error that comes while the body is being written, and then a close") {
    val failure = scoreLargeBatch(serve(_ => Reply.text(401, "who are you").early))
    assertEquals(failure.status, Some(401))
    assertContains(failure.getMessage, "who are you")
  }

  test("an error that comes while the body is being written, from a server that then neither reads nor closes") {
    val failure = scoreLargeBatch(serve(_ => Reply.text(401, "who are you").copy(after = Reply.HoldUnread)))
    assertEquals(failure.status, Some(401))
  }
}
