package sluice.spark

import java.util.concurrent.ConcurrentLinkedQueue

import sluice.Scorer
import sluice.internal.protocol.Protocols
import sluice.sql.syntax._
import sluice.testing.EveryProtocol

/** Each protocol with a cache. It runs on S3A too. */
class CacheProtocolsSuite extends CacheSuite {
  private final class Served(model: EveryProtocol) {
    private val received = new ConcurrentLinkedQueue[Int]
    private val proxy = serve { request =>
      model.idsIn(request).foreach(received.add)
      model.reply(request)
    }
    val scorer: Scorer = model.scorer(proxy, folder)

    def requests: Int = proxy.requests

    def paidFor(ids: Seq[Int], by: Scorer = scorer)(implicit at: munit.Location): Seq[Int] = {
      received.clear()
      assertEquals(model.scores(ids, by), ids)
      received.toArray.toSeq.map(_.asInstanceOf[Int]).sorted
    }
  }

  test("no protocol is left out") {
    assertEquals(EveryProtocol.all.map(_.name).toSet, Protocols.all.map(_.name).toSet)
  }

  for (model <- EveryProtocol.all)
    test(s"${model.name} pays once, forgets, and keeps accounts apart where they differ") {
      val served = new Served(model)
      import served.paidFor
      assertEquals(paidFor((7000 until 7006) ++ (7000 until 7003)), 7000 until 7006)
      assertEquals(paidFor(7003 until 7008), Seq(7006, 7007))
      val gone = model.rowsOf(Seq(7001, 7007, 7050))
      assertEquals(served.scorer.forget(gone, gone.columns.toSeq), 2L)
      assertEquals(paidFor(7000 until 7008), Seq(7001, 7007))
      val isPersonal = Set("rest", "json", "csv")(model.name)
      assertEquals(paidFor(Seq(7000), served.scorer.option("bearerToken", "second")), Seq(7000).filter(_ => isPersonal))
    }

  // `EveryProtocol` filled it with the ids 7000 to 7002, on the jar of the last 0.1.0. Never write it anew.
  test("a folder that the first release filled for every protocol costs no request") {
    copySaved("cache-format-1-protocols")
    for (model <- EveryProtocol.all if !Set("openai-responses", "decisions")(model.name)) { // which that release lacked
      val served = new Served(model)
      assertEquals(served.paidFor(7000 until 7003), Nil, model.name)
      assertEquals(served.requests, 0, model.name)
      assertEquals(served.paidFor(7000 until 7004), Seq(7003), model.name)
    }
  }

  test("the first release's answers outlast a new cap and a scope") {
    copySaved("cache-format-1-protocols")
    val served = new Served(EveryProtocol.all.find(_.name == "openai-chat").get)
    val raised = served.scorer.option("maxTokens", 500)
    for (scorer <- Seq(served.scorer, raised, raised.option("cacheScope", "llm")))
      assertEquals(served.paidFor(7000 until 7003, scorer), Nil)
  }
}
