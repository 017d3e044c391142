package sluice.spark

import java.util.concurrent.atomic.{AtomicBoolean, AtomicLong}

import scala.concurrent.duration._
import scala.util.Random

import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.internal.wire
import sluice.internal.options.FailureOptions
import sluice.internal.protocol.{ChatProtocol, ProtocolOptions}
import sluice.sql.syntax._
import sluice.testing.Reply

/** What a language model costs at the server, and what is refused before any task runs. */
class FrameChatSuite extends FrameSuite {
  private val chat = Scorer("http://127.0.0.1:1/v1/chat/completions")
  private val text = Seq("text")
  private def reviews = frame("title string, stars int, photo binary", Row("a", 1, null))

  /** Answers with the request's length. */
  private final class Model {
    val tokens = new AtomicLong
    val server = serve { request =>
      val (input, output) = (request.body.length / 3, 1 + (request.text.hashCode & 63))
      tokens.addAndGet((input + output).toLong)
      Reply.json(
        s"""{"choices":[{"message":{"content":"${request.body.length}"},"finish_reason":"stop"}],
          |"usage":{"prompt_tokens":$input,"completion_tokens":$output}}""".stripMargin
      )
    }
    val scorer: Scorer = Scorer(server.urlOf("/v1/chat/completions"))
  }

  private def texts(rows: Long, partitions: Int = 2) =
    spark.range(0, rows, 1, partitions).selectExpr("repeat('word ', cast(id % 50 + 1 as int)) as text")

  test("a prompt and its features must fit together") {
    def score(scorer: Scorer, features: String*) = reviews.score(scorer, features)
    assertRefused("{titel}", "title, stars")(score(chat.option("prompt", "{titel} {stars}"), "title", "stars"))
    assertRefused("{{ and }}")(score(chat.option("prompt", """{title} as {"a": 1}"""), "title"))
    assertRefused("'stars'", "{stars}")(score(chat.option("prompt", "{title}"), "title", "stars"))
    assertRefused("{title} and {stars}")(score(chat, "title", "stars"))
    assertRefused("no message", "prompt")(score(chat.option("system", "Translate {title}"), "title"))
    assertRefused("image", "Leave {photo} out")(score(chat.option("prompt", "{photo}"), "photo"))
    assertEquals(score(chat.option("prompt", "{TITLE} {{a}}"), "title", "photo").schema.last.dataType.sql, "STRING")
  }

  test("what no schema expresses is refused with its cure") {
    def score(options: (String, String)*) = reviews.score(chat.options(options.toMap), Seq("title"))
    assertRefused("map_from_entries")(score("outputType" -> "a array<map<string,int>>"))
    assertRefused("10 levels")(score("outputType" -> ("array<" * 10 + "int" + ">" * 10)))
    assertRefused("array<string>")(score("outputType" -> "int", "labels" -> "1,2"))
    assertRefused("different labels")(score("labels" -> "a,a"))
    assertRefused("response_format")(score("labels" -> "a,b", "params" -> """{"response_format":{}}"""))
    def anthropic(config: String) =
      score("protocol" -> "anthropic", "labels" -> "a,b", "params" -> s"""{"output_config":$config}""")
    assertRefused("output_config.format")(anthropic("""{"format":{}}"""))
    anthropic("""{"effort":"low"}""")
    assertRefused("stream")(score("params" -> """{"stream":true}"""))
    def wide(suffix: String) = (1 to 17).map(n => s"a$n int$suffix").mkString(",")
    assertRefused("NOT NULL")(score("protocol" -> "anthropic", "outputType" -> wide("")))
    score("protocol" -> "anthropic", "outputType" -> wide(" NOT NULL"))
    assertRefused("budgetTokens", "json")(score("protocol" -> "json", "budgetTokens" -> "9"))
  }

  test("a confidence is refused where there can be none") {
    def score(options: (String, String)*) =
      reviews.score(chat.option("confidence", true).options(options.toMap), Seq("title"))
    for (protocol <- Seq("anthropic", "bedrock-converse", "json"))
      assertRefused(s"$protocol gives no probabilities", "openai-chat")(score("protocol" -> protocol))
    score("protocol" -> "anthropic", "confidence" -> "false")
    assertRefused("one label", "outputType=boolean")(score())
    assertRefused("one label")(score("labels" -> "a,b", "outputType" -> "array<string>"))
    assertRefused("one label")(score("outputType" -> "sure boolean"))
    assertRefused("'logprobs'")(score("labels" -> "a,b", "params" -> """{"logprobs":false}"""))
    score("outputType" -> "boolean", "params" -> """{"top_logprobs":5}""")
  }

  test("a decision model takes a chat model's options, and only text and one label") {
    val decide = Scorer("http://127.0.0.1:1/v1/decisions").option("maxTokens", 5).option("serviceTier", "flex")
    val choose = decide.option("labels", "a,b")
    assertRefused("one label", "outputType=boolean")(reviews.score(decide, Seq("title")))
    assertRefused("2 to 255")(reviews.score(decide.option("labels", "a"), Seq("title")))
    assertRefused("'photo'", "only text")(reviews.score(choose, Seq("title", "photo")))
    val talks = reviews.selectExpr("title", "array(struct('user' role, title content)) turns")
    assertRefused("{turns}")(talks.score(choose, Seq("title", "turns")))
    assertEquals(talks.score(choose.option("system", "{turns}"), Seq("title", "turns")).columns.last, "score")
    val gemini = Scorer("https://generativelanguage.googleapis.com/v1/decisions").option("labels", "a,b")
    assertEquals(
      Seq(choose, gemini).map(scorer => ProtocolOptions.config(scorer.settings).getRowFormat),
      Seq(wire.RowFormat.Auto, wire.RowFormat.Record)
    )
    assertScored(table(5).score(Scorer(serve().urlOf("/v1/decisions")), vector), 0 until 5)
  }

  test("a server without log probabilities ends the task at its first reply, though errors are kept") {
    def refusing(status: Int) =
      Reply.text(status, """{"error":{"message":"No logprobs.","code":"unsupported_parameter"}}""")
    for (reply <- Seq(answer("a"), refusing(400), refusing(403))) {
      val server = serve(_ => reply)
      val scorer = Scorer(server.urlOf("/v1/chat/completions"))
        .options(Map("labels" -> "a,b", "confidence" -> "true", "onError" -> "keep", "concurrency" -> "1"))
      val failure = taskFailure(texts(1, 1).score(scorer, text).collect())
      assertEquals((failure.kind, server.requests), ("configuration", 1))
      assertContains(failure.getMessage, "log probabilities")
    }
  }

  test("prices, budgets and tiers that could not work are refused") {
    def score(options: (String, String)*) = reviews.score(chat.options(options.toMap), Seq("title"))
    assertRefused("price.input", "no currency sign")(score("price.input" -> "$2"))
    assertRefused("price.input", "Multiply the price of one token")(score("price.input" -> "2.5e-6"))
    assertRefused("Did you mean 'price.input'")(score("price" -> "2"))
    assertRefused("price.output needs price.input")(score("price.output" -> "2"))
    assertRefused("budgetCost", "price.input and price.output")(score("budgetCost" -> "5"))
    assertRefused("price.request")(score("protocol" -> "json", "price.input" -> "2"))
    assertRefused("no flex tier")(score("protocol" -> "anthropic", "serviceTier" -> "flex"))
    assertRefused("So does serviceTier")(score("serviceTier" -> "flex", "params" -> """{"service_tier":"auto"}"""))
  }

  test("flex waits longer, and caching in params replaces Sluice's own") {
    val flex = chat.option("serviceTier", "Flex").settings
    assertEquals(flex(FailureOptions.requestTimeout).millis, 30.minutes)
    assertEquals(flex(FailureOptions.retryDeadline).millis, 2.hours)
    val own = chat.option("params", """{"prompt_cache_options":{"ttl":"30m"}}""")
    assertEquals(Seq(chat, own).map(_.settings(ChatProtocol.promptCache)), Seq("auto", "off"))
  }

  test("a price for each request goes with any protocol, and a budget that just covers the rows is enough") {
    val server = serve(request => if (request.number % 7 == 0) Reply.text(503, "Busy.") else Reply.json("1"))
    val scorer = Scorer(server.urlOf("/items/{id}")).option("price.request", 0.01).option("budgetCost", 1)
    val ids = spark.range(0, 100, 1, 2).toDF()
    assertEquals(ids.score(scorer, Seq("id")).collect().length, 100)
    assertEqualsDouble(scorer.stats().cost, 1, 1e-9)
    val sent = server.requests
    assertContains(taskFailure(ids.score(scorer, Seq("id")).collect()).getMessage, "budgetCost (1.00)")
    assertEquals(server.requests, sent)
    assertEqualsDouble(scorer.option("budgetCost", 9).estimate(spark.range(150).toDF(), Seq("id")).cost, 1.5, 1e-9)
  }

  test("with a cache, a row gets its own answer while the one that it shares a rubric with is slow") {
    val server = serve { request =>
      if (request.number == 2) Thread.sleep(300)
      val word = "row[0-9]".r.findFirstIn(request.text).get
      Reply.json(s"""{"content":[{"text":"$word"}],"stop_reason":"end_turn"}""")
    }
    val scorer = Scorer(server.urlOf("/v1/messages")).option("system", "Mind the rule. " * 100)
    val rows = spark.range(0, 6, 1, 1).selectExpr("concat('row', id) AS text")
    val scored = rows.score(scorer.option("cache", newDirectory().toString), text)
    for (_ <- 1 to 2) assertEquals(scored.collect().toSeq, (0 until 6).map(i => Row(s"row$i", s"row$i")))
    assertEquals(server.requests, 6)
  }

  test("check says what keeps a rubric out of the prompt cache") {
    val scorer = new Model().scorer.option("prompt", "{text}" + " Mind the rule." * 100)
    assertContains(
      sluice.sql.Scoring.checkReport(texts(2), scorer, java.util.Arrays.asList("text")),
      "after {text} in prompt"
    )
  }

  onBothRoutes("each row costs one request, and its details say what it used") { route =>
    val model = new Model
    val rows = texts(60).union(frame("text string", Row(null), Row("")))
    val scored = rows.score(route(model.scorer).option("details", true).option("onError", "keep"), text)
    assertEquals(scored.columns.toSeq, Seq("text", "score", "score_error", "score_details"))
    val (sent, skipped) = scored.select("score_details.*").collect().toSeq.splitAt(60)
    assertEquals(model.server.requests, 60)
    assertEquals(sent.map(row => Row(row(0), row(1), row(3), row(6))).distinct, Seq(Row(200, 1, null, "stop")))
    assertEquals(sent.map(row => row.getLong(4) + row.getLong(5)).sum, model.tokens.get)
    assertEquals(skipped.distinct, Seq(Row.fromSeq(Seq[Any](null, 0) ++ Seq.fill(10)(null))))
  }

  private def answer(content: String) =
    Reply.json(s"""{"choices":[{"message":{"content":"$content"},"finish_reason":"stop"}]}""")

  test("a task says how many rows it skipped, unless that was asked for") {
    val rows = frame("text string", Row("a"), Row(null), Row("")).coalesce(1)
    def log(scorer: Scorer) = Warnings.during { text => rows.score(scorer, Seq("text")).collect(); text.toString }
    val scorer = new Model().scorer
    assertContains(log(scorer), "2 of a task's 3 rows were not sent")
    assertEquals(log(scorer.option("onNull", "skip")), "")
  }

  test("an empty answer is asked for once more, and is then its row's error") {
    val hasFailed = new AtomicBoolean
    val server = serve { request =>
      answer(
        if (request.text.contains("never") || (request.text.contains("late") && !hasFailed.getAndSet(true))) ""
        else "yes"
      )
    }
    val rows = frame("text string", Row("soon"), Row("late"), Row("never"))
    val scored = rows.score(Scorer(server.urlOf("/v1/chat/completions")).option("onError", "keep"), text)
    assertEquals(
      scored.select("score", "score_error.kind").collect().toSeq,
      Seq(Row("yes", null), Row("yes", null), Row(null, "reply"))
    )
    assertEquals(server.requests, 1 + 2 + 2)
  }

  test("a server that refuses schemas and the older cap gets what it takes, for a few requests") {
    val server = serve { request =>
      if (request.text.contains("json_schema")) Reply.text(400, "This response_format type is unavailable now")
      else if (request.text.contains("\"max_tokens\"")) Reply.text(400, "Use 'max_completion_tokens' instead.")
      else
        answer(if (request.text.contains("json_object") && request.text.contains("stars")) """{\"stars\":5}""" else "?")
    }
    val scorer = Scorer(server.urlOf("/v1/chat/completions"))
      .options(Map("outputType" -> "stars int", "maxTokens" -> "50", "concurrency" -> "1"))
    assertEquals(texts(1, 1).score(scorer, text).select("score.stars").head(), Row(5))
    assertEquals(server.requests, 3 + 1)
    assertEquals(texts(20).score(scorer, text).where("score.stars = 5").count(), 20L)
    assertEquals(server.requests, 3 + 21)
  }

  test("a reply that cannot be read is billed all the same") {
    val server = serve(_ =>
      Reply.json("""{"choices":[],"usage":{"prompt_tokens":20,"completion_tokens":5,"total_tokens":1025}}""")
    )
    val scorer = Scorer(server.urlOf("/v1/chat/completions")).option("onError", "keep").option("details", true)
    val scored = texts(1, 1).score(scorer, text)
    assertEquals(scored.select("score_details.inputTokens", "score_details.outputTokens").head(), Row(20L, 1005L))
  }

  test("the SQL tab counts tokens and money") {
    val model = new Model
    val scored = texts(40).score(model.scorer.option("price.input", 3), text)
    scored.collect()
    val metrics = scoreNodes(scored).head.metrics
    assertEquals(metrics("input tokens").value + metrics("output tokens").value, model.tokens.get)
    assertEquals(metrics("cost").value, 3000 * model.tokens.get)
  }

  test("a budget of requests is for the whole application, and is never passed") {
    val model = new Model
    val scorer = model.scorer.option("budgetRequests", 100)
    assertEquals(texts(60, 3).score(scorer, text).collect().length, 60)
    val failure = taskFailure(texts(60, 3).score(scorer.option("onError", "keep"), text).collect())
    assertEquals((failure.kind, model.server.requests), ("budget", 100))
    assertContains(failure.getMessage, "budgetRequests (100)")
    assertEquals(texts(60).score(scorer.option("budgetRequests", 60), text).collect().length, 60)
  }

  test("a budget of tokens is passed by no more than one request") {
    val model = new Model
    val scorer = model.scorer.option("budgetTokens", 5000).option("concurrency", 4)
    assertEquals(taskFailure(texts(1000).score(scorer, text).collect()).kind, "budget")
    assert(model.tokens.get > 4500 && model.tokens.get <= 5000 + 165, model.tokens.get)
  }

  test("a job's tokens keep to their rate without the plugin") {
    val model = new Model
    val start = Deadline.now
    texts(100).score(model.scorer.option("jobTokensPerMinute", 300000), text).collect()
    assert(model.tokens.get <= 5000 * (Deadline.now - start).toMillis / 1000 + 1000, model.tokens.get)
  }

  test("an estimate is within 15% on very uneven texts, from 100 requests") {
    for (seed <- 1 to 3) {
      val random = new Random(seed)
      val lengths = Seq.fill(2000)(math.exp(5 + 1.8 * random.nextGaussian()).toInt).sorted
      val rows = frame("text string", lengths.map(n => Row(if (n < 10) null else "x" * n)): _*)
      val model = new Model
      val estimate = model.scorer.estimate(rows, text)
      assertEquals(model.server.requests, 100)
      model.tokens.set(0)
      rows.score(model.scorer, text).collect()
      assertEquals((estimate.rows, estimate.requests), (2000L, model.server.requests - 100L))
      assertEqualsDouble(estimate.tokens.toDouble / model.tokens.get, 1, 0.15)
    }
  }

  test("a cache serves one prompt and one model, and its hits cost no tokens") {
    val model = new Model
    val rows = frame("text string", Row("a"), Row("bb"), Row("a"), Row(null))
    val cached =
      model.scorer.option("cache", newDirectory().toString).option("prompt", "Is {text}?").option("details", true)
    def tokens(scorer: Scorer) =
      rows.score(scorer, text).selectExpr("count(score)", "count(score_details.inputTokens)").head()
    assertEquals(Seq(cached, cached).map(tokens), Seq(Row(3L, 2L), Row(3L, 0L)))
    val cheaper = Map("promptCache" -> "off", "serviceTier" -> "flex", "price.input" -> "1", "budgetCost" -> "1")
    assertEquals(tokens(cached.options(cheaper)), Row(3L, 0L))
    assertEquals(
      Seq(cached.option("prompt", "Was {text}?"), cached.option("model", "b")).map(tokens).distinct,
      Seq(Row(3L, 2L))
    )
    assertEquals(model.server.requests, 6)
  }

  test("numbers go to a path that ends in rerank as raw") {
    assertScored(table(5).score(Scorer(serve().urlOf("/v1/rerank")), vector), 0 until 5)
  }

  test("rerank sends a query's documents together, in the shape and the number that the server takes") {
    val Document = """"(\d+)-(\d+)"""".r
    val server = serve { request =>
      val found = Document.findAllMatchIn(request.text).toVector
      val results = found.zipWithIndex.reverse.map { case (one, i) => s"""{"index":$i,"score":${one.group(2)}}""" }
      if (!request.text.contains("\"texts\"")) Reply.text(422, "missing field `texts` at line 1 column 9")
      else if (found.size > 32)
        Reply.text(422, s"""{"error":"batch size ${found.size} > maximum allowed batch size 32"}""")
      else if (!found.forall(one => request.text.contains(s""""query":"q${one.group(1)}""""))) Reply.text(500, "mixed")
      else Reply.json(results.mkString("[", ",", "]"))
    }
    val pairs = spark.range(0, 120, 1, 1).selectExpr("id", "concat('q', id % 3) q", "concat(id % 3, '-', id) d")
    val scorer = Scorer(server.urlOf("/rerank"))
    val scored = pairs.score(scorer, Seq("q", "d")).collect().toSeq
    assertEquals(scored.map(_.getDouble(3)), (0 until 120).map(_.toDouble))
    // Each query has two requests, after one for the shape and one for the number at most.
    assert(server.requests > 3 * 2 && server.requests <= 3 * 4, server.requests)
    val before = server.requests
    pairs.score(scorer, Seq("q", "d")).collect()
    assertEquals(server.requests - before, 3 * 2)
    pairs.score(scorer.option("dedupe", true), Seq("q", "d")).collect()
    assertEquals(server.requests - before, 2 * 3 * 2, "a query's documents stay together where rows are sorted by key")
    assertEquals(scorer.option("batchSize", 30).estimate(pairs, Seq("q", "d")).requests, 4 * 3L)
    assertRefused("a query and then", "'id' is bigint")(pairs.score(scorer, Seq("q", "id")))
    assertRefused("top_n")(pairs.score(scorer.option("params", """{"top_n":3}"""), Seq("q", "d")))
  }
}
