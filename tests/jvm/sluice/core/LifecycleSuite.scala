package sluice.core

import java.util.concurrent.{ExecutionException, FutureTask, TimeUnit}

import sluice.{Features, Score, Scorer, SluiceException}
import sluice.internal.engine.Engine
import sluice.testing._

/** Streams that end early, wait or share. The base suite checks that each leaves nothing behind. */
class LifecycleSuite extends EngineSuite {
  private def scorer(server: ScriptedServer) = Scorer(server.url).option("batchSize", 10).option("concurrency", 4)
  private def close(scores: Iterator[Score]): Unit = scores.asInstanceOf[AutoCloseable].close()
  private def stallsAfterFirstBatch =
    serve(request => if (request.rows().head(0) == 0) Model.handler()(request) else Reply.stall)

  private class Background[T](body: => T) extends FutureTask[T](() => body) {
    val thread = new Thread(this)
    thread.setDaemon(true)
    thread.start()

    def result: T = get(60, TimeUnit.SECONDS)
    def failure: Throwable = intercept[ExecutionException](result).getCause
  }

  test("close drops the requests in flight and their sockets, and may be called twice") {
    val server = serve(request => if (request.rows().head(0) < 100) Model.handler()(request) else Reply.stall)
    val scores = scorer(server).option("prefetch", 8).score(new CountedRows)
    assertEquals(Vector.fill(100)(scores.next()), Model.expected(100))
    eventually(assertEquals(server.inFlight, 4))
    close(scores)
    close(scores)
    eventually(assertEquals(server.openConnections, 0))
    assertEquals(intercept[SluiceException](scores.hasNext).kind, "closed")
  }

  test("close from another thread wakes the reader") {
    val server = serve(_ => Reply.stall)
    val scores = scorer(server).score(new CountedRows)
    val reader = new Background(scores.hasNext)
    eventually(assert(server.inFlight > 0))
    close(scores)
    assertEquals(Some(reader.failure).collect { case e: SluiceException => e.kind }, Some("closed"))
  }

  test("an interrupt ends the wait") {
    val server = serve(_ => Reply.stall)
    val reader = new Background(scorer(server).score(new CountedRows).hasNext)
    eventually(assert(server.inFlight > 0))
    reader.thread.interrupt()
    assert(reader.failure.isInstanceOf[InterruptedException])
  }

  test("garbage collection closes an abandoned iterator") {
    assertEquals(scorer(stallsAfterFirstBatch).score(new CountedRows).next(), Model.expected(1).head)
    eventually {
      System.gc()
      assertEquals(Engine.gauges().streams, 0L)
    }
  }

  for (position <- Seq(0, 5, 10, 35))
    test(s"a source that throws at row $position has its own exception passed on") {
      val broken = new IllegalStateException("the disk is gone")
      val rows = Model.rows(100).map(row => if (row.id == s"row-$position") throw broken else row)
      assert(intercept[IllegalStateException](scorer(serve()).score(rows).toVector) eq broken)
    }

  test("two scorers chained on one thread finish, with one request slot and the least memory") {
    val width = 5000
    val tight = Scorer(serve(Model.handler(width)).url)
      .options(Map("batchSize" -> "45", "concurrency" -> "1", "prefetch" -> "8", "maxMemory" -> "1m"))
    def widen(score: Score) = Features(score.id, Array.tabulate(width)(i => if (i == 0) score.score else 0f))
    val scores = tight.score(tight.score(Model.rows(500, width)).map(widen))
    assertEquals(scores.toVector, Model.expected(500, width))
  }

  test("eight threads share one limit, and each gets its own scores") {
    val server = serve { request => Thread.sleep(2); Model.handler()(request) }
    val threads = (1 to 8).map(n => n -> new Background(scorer(server).score(Model.rows(100 * n)).toVector))
    threads.foreach { case (n, scores) => assertEquals(scores.result, Model.expected(100 * n)) }
    assertEquals((server.peakInFlight, server.connections), (4, 4))
  }

  test("a stalled consumer stops the reading, and holds up no other stream") {
    val server = serve()
    val rows = new CountedRows
    val stalled = scorer(server).option("prefetch", 3).score(rows)
    assertEquals(stalled.next(), Model.expected(1).head)
    assertEquals(scorer(server).score(Model.rows(1000)).toVector, Model.expected(1000))
    assert(rows.read <= 10 * (1 + 3), rows.read)
    assertEquals(Vector.fill(499)(stalled.next()), Model.expected(500).tail)
    assert(rows.read <= 500 + 10 * 3, rows.read)
    close(stalled)
  }

  test("maxMemory stops the reading where prefetch would not") {
    val server = serve(_ => Reply.stall)
    val rows = new CountedRows
    val options = Map("batchSize" -> "1000", "prefetch" -> "10000", "maxMemory" -> "1m", "retryDeadline" -> "1s")
    intercept[SluiceException](scorer(server).options(options).option("requestTimeout", "1s").score(rows).hasNext)
    assert(rows.read <= (1 << 20) / (4 * Model.Width) + 1000, rows.read)
  }
}
