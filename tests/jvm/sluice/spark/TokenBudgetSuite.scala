package sluice.spark

import java.util.concurrent.atomic.AtomicLong

import scala.util.Random

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.Reply

/** `budgetTokens` beside a server's own bill. */
class TokenBudgetSuite extends FrameSuite {
  private val text = Seq("text")
  private def texts(rows: Long) =
    spark.range(0, rows, 1, 2).selectExpr("repeat('word ', cast(id % 50 + 1 as int)) as text")

  /** @param write
    *   gives the tokens that a request's answer shows and hides, and whether its reply counts them
    */
  private final class Model(write: Int => (Int, Int, Boolean)) {
    val billed = new AtomicLong
    private val server = serve { request =>
      val (input, (shown, hidden, counts)) = (request.body.length / 4, synchronized(write(request.number)))
      val total = input + shown + hidden
      billed.addAndGet(total.toLong)
      val usage = s""","usage":{"prompt_tokens":$input,"completion_tokens":$shown,"total_tokens":$total}"""
      Reply.json(s"""{"choices":[{"message":{"content":"${"the " * shown}"},"finish_reason":"stop"}]${if (counts) usage
        else ""}}""")
    }
    val scorer: Scorer = Scorer(server.urlOf("/v1/chat/completions"))

    def spend(budget: Int, options: (String, String)*): Long = {
      val limited = scorer.option("budgetTokens", budget).options(options.toMap)
      assertEquals(taskFailure(texts(20000).score(limited, text).collect()).kind, "budget")
      billed.get
    }
  }

  for (seed <- 1 to 4) test(s"uneven answers, hidden reasoning and missing usage never pass it, seed $seed") {
    val random = new Random(seed)
    val (longFrom, silentShare) = (20 + random.nextInt(100), 0.1 * (seed - 1))
    val model = new Model({ number =>
      val length = 1 + random.nextInt(if (number < longFrom) 5 else 2000)
      val shown = 1 + random.nextInt(length)
      (shown, length - shown, random.nextDouble() >= silentShare)
    })
    val billed = model.spend(100000, "maxTokens" -> "2000", "concurrency" -> (if (seed % 2 == 0) "auto" else "256"))
    assert(billed <= 100000 && billed > (if (silentShare == 0) 97000 else 20000), billed)
  }

  test("reasoning that is billed on top counts, for the budget and the estimate") {
    val model = new Model(_ => (5, 1000, true))
    val billed = model.spend(10000, "maxTokens" -> "50", "concurrency" -> "64")
    assert(billed <= 10000 && billed > 8000, billed)
    assertEquals(model.scorer.estimate(texts(50), text).outputTokens, 50 * 1005L)
  }

  test("replies without usage are counted by length") {
    val model = new Model(_ => (500, 0, false))
    val billed = model.spend(100000)
    assert(billed <= 100000 && billed > 20000, billed)
    assertEqualsDouble(model.scorer.estimate(texts(50), text).outputTokens.toDouble, 50 * 500, 0.15 * 50 * 500)
  }

  test("without maxTokens it is passed by one request at most, and a small one serves a small table") {
    val billed = new Model(number => (if (number < 50) 5 else 4000, 0, true)).spend(100000, "concurrency" -> "256")
    assert(billed >= 100000 && billed < 100000 + 4100, billed)
    val small = new Model(_ => (5, 0, true)).scorer
    val budget = 2 * small.estimate(texts(3), text).tokens
    assertEquals(texts(3).score(small.option("budgetTokens", budget), text).collect().length, 3)
  }

  test("a budget that no request fits says so, and spends nothing") {
    val model = new Model(_ => (5, 0, true))
    val scorer = model.scorer.option("budgetTokens", 1000).option("maxTokens", 2000)
    assertContains(
      taskFailure(texts(3).score(scorer, text).collect()).getMessage,
      "reserve is larger",
      "maxTokens",
      "1000 are left"
    )
    assertEquals(model.billed.get, 0L)
  }

  test("a batch of embeddings that would reserve more than its budget is sent in parts") {
    val server = serve { request =>
      val rows = "\"word".r.findAllIn(request.text).size
      val data = (0 until rows).map(i => s"""{"index":$i,"embedding":[1.5]}""").mkString(",")
      Reply.json(s"""{"data":[$data],"usage":{"prompt_tokens":${request.body.length / 4}}}""")
    }
    val scorer = Scorer(server.urlOf("/v1/embeddings")).option("batchSize", 1000).option("budgetTokens", 40000)
    assertEquals(texts(1000).score(scorer, text).collect().length, 1000)
  }
}
