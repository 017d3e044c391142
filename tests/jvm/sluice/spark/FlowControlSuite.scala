package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply, Request, ScriptedServer}

/** What flow control carries from one query or task to the next. The simulation tests hold its rates. */
class FlowControlSuite extends FrameSuite {
  private def rowByRow(server: ScriptedServer) = Scorer(server.url).option("batchSize", 1)

  private def answerAfter(millis: Long)(request: Request) = {
    Thread.sleep(millis)
    Model.handler()(request)
  }

  test("the limit that one query's refusals have set does not hold the next query") {
    val (served, refused) = (new AtomicInteger, new AtomicInteger)
    val server = serve { request =>
      try
        if (served.incrementAndGet() <= 2) answerAfter(20)(request)
        else { refused.incrementAndGet(); Reply.text(429, "full") }
      finally { served.decrementAndGet(); () }
    }
    assertScored(table(100, 1).score(rowByRow(server), vector), 0 until 100)
    assert(refused.get > 0)

    val most = new AtomicInteger
    server.handler = { request =>
      most.accumulateAndGet(server.inFlight, math.max(_, _))
      answerAfter(200)(request)
    }
    assertScored(table(200, 1).score(rowByRow(server), vector), 0 until 200)
    assert(most.get >= 32, most.get)
  }

  test("a wait that is longer than retryDeadline fails the task at its first request, and the next query tries again") {
    val server = serve(_ => Reply.text(429, "later", "Retry-After" -> "40000"))
    val scorer = Scorer(server.url)
    assertContains(taskFailure(table(100, 1).score(scorer, vector).collect()).getMessage, "a wait of 40000 s")
    assertEquals(server.requests, 1)

    server.handler = Model.handler()
    assertScored(table(100, 1).score(scorer, vector), 0 until 100)
  }

  test("a query of many small tasks is told once to use fewer partitions") {
    val scored = table(40, 40).score(rowByRow(serve(answerAfter(300))), vector)
    Warnings.during { log =>
      assertScored(scored, 0 until 40)
      eventually(assertEquals("with coalesce".r.findAllIn(log.toString).size, 1))
    }
  }

  test("a row that is larger than a quota of tokens gets its error at once, with the cure") {
    val server = serve(_ => Reply.text(429, """{"error":{"message":"Request too large for m on tokens per min"}}"""))
    val scorer = Scorer(server.urlOf("/v1/chat/completions")).option("model", "m")
    val failure = taskFailure(table(1, 1).score(scorer, Seq("name")).collect())
    assertContains(failure.getMessage, "whole quota, shorten it or lower maxTokens")
    assertEquals(server.requests, 1)
  }
}
