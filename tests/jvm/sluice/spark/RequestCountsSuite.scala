package sluice.spark

import java.util.concurrent.{ConcurrentHashMap, ConcurrentLinkedQueue}

import org.apache.spark.sql.{DataFrame, Row}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** What reaches a server on which each request has an effect or a price. */
class RequestCountsSuite extends FrameSuite {
  private val ok = Reply.json("""{"n":1}""")
  private val answer = Reply.json("""{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]}""")

  /** Takes the last number in a request for its row. */
  private final class Counting(path: String)(reply: (Long, Request) => Reply) {
    private val seen = new ConcurrentLinkedQueue[Long]
    private val server = serve { request =>
      val id = "\\d+".r.findAllIn(request.target + request.text).toSeq.last.toLong
      seen.add(id)
      reply(id, request)
    }
    val scorer: Scorer = Scorer(server.urlOf(path)).option("onError", "keep")
    def sends: Map[Long, Int] = seen.toArray.toSeq.groupBy(_.toString.toLong).map { case (id, all) => id -> all.size }
  }

  private def ids(count: Long) = spark.range(0, count, 1, 1).toDF()

  private def failed(scored: DataFrame) =
    scored.select("id", "score_error").collect().filterNot(_.isNullAt(1)).map(_.getLong(0)).toSet

  test("a finished query's PUT is not sent again when the next query's only row fails") {
    val puts = new ConcurrentLinkedQueue[String]
    val server = serve { request =>
      puts.add(request.target + request.text)
      if (request.target == "/orders/1") ok else Reply.text(404, "no such order")
    }
    val options = Map("method" -> "PUT", "onError" -> "keep", "startupTimeout" -> "1s")
    val scorer = Scorer(server.urlOf("/orders/{id}")).options(options)
    def put(id: Long) = failed(frame("id long, price int", Row(id, 10)).score(scorer, Seq("id", "price")))
    assertEquals((put(1), put(2)), (Set.empty[Long], Set(2L)))
    assertEquals(puts.toArray.count(_.toString.startsWith("/orders/1")), 1)
  }

  for (status <- Seq(422, 409)) test(s"of 100 POSTs, three of which get $status, each is sent once") {
    val bad = Set(17L, 50L, 71L)
    val orders = new Counting("/orders")((id, _) => if (bad(id)) Reply.text(status, "no") else ok)
    assertEquals(failed(ids(100).score(orders.scorer.option("protocol", "rest"), Seq("id"))), bad)
    assertEquals(orders.sends, (0L until 100).map(_ -> 1).toMap)
  }

  test("a POST is sent once, though its reply states no length") {
    val orders =
      new Counting("/orders")((_, request) => Reply.raw(s"HTTP/1.0 200 OK\r\n\r\nmade ${request.number}").thenClose)
    val scorer = orders.scorer.options(Map("protocol" -> "rest", "replyFormat" -> "text"))
    assertEquals(failed(ids(5).score(scorer, Seq("id"))), Set.empty[Long])
    assertEquals(orders.sends.values.toSet, Set(1))
  }

  test("a cap goes back to its older name for a server that refuses the newer") {
    val model = new Counting("/v1/chat/completions")({ (_, request) =>
      if (request.text.contains("max_completion_tokens")) Reply.text(422, "max_completion_tokens: not permitted")
      else
        Reply.json("""{"choices":[{"message":{"content":"yes"}}],"usage":{"prompt_tokens":9,"completion_tokens":51}}""")
    })
    assertEquals(failed(prompts.score(model.scorer.option("maxTokens", 50), Seq("text"))), Set.empty[Long])
  }

  test("a record that was deleted after it was read has its own error, and the next one its score") {
    val deleted = ConcurrentHashMap.newKeySet[Long]()
    val users = new Counting("/users/{id}")((id, _) => if (deleted.contains(id)) Reply.text(404, "gone") else ok)
    assertEquals(failed(frame("id long", Row(1L)).score(users.scorer, Seq("id"))), Set.empty[Long])
    deleted.add(1)
    assertEquals(failed(frame("id long", Row(1L), Row(2L)).score(users.scorer, Seq("id"))), Set(1L))
    assertEquals(users.sends(2), 1)
    assert(users.sends(1) <= 1 + 4, users.sends)
  }

  private def prompts = ids(200).selectExpr("id", "concat('review ', id) as text")

  test("of 200 prompts, five of which get a 400, each good one is billed once") {
    val bad = Set(3L, 40L, 90L, 130L, 199L)
    val model = new Counting("/v1/chat/completions")((id, _) => if (bad(id)) Reply.text(400, "no") else answer)
    assertEquals(failed(prompts.score(model.scorer.option("startupTimeout", "1s"), Seq("text"))), bad)
    assertEquals(model.sends -- bad, ((0L until 200).toSet -- bad).map(_ -> 1).toMap)
  }

  for ((name, failure) <- Seq("gets 500" -> Reply.text(500, "crashed"), "times out" -> Reply.stall))
    test(s"a paid row that $name is sent four times at most") {
      val model = new Counting("/v1/chat/completions")((id, _) => if (id == 60) failure else answer)
      val scorer = model.scorer.options(Map("requestTimeout" -> "1s", "startupTimeout" -> "1s"))
      assertEquals(failed(prompts.score(scorer, Seq("text"))), Set(60L))
      assert(model.sends(60) <= 4, model.sends(60))
      assertEquals((model.sends - 60).values.toSet, Set(1))
    }
}
