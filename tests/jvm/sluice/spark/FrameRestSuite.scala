package sluice.spark

import java.nio.file.Files
import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.spark.ml.PipelineModel
import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.ml.ScoreTransformer
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** What `rest` costs at the server, and how it works with all that a Scorer has. */
class FrameRestSuite extends FrameSuite {
  private val nowhere = "http://127.0.0.1:1"

  /** Knows the users whose id is no multiple of 3. */
  private final class Users {
    private val seen = new ConcurrentLinkedQueue[Request]
    private val server = serve { request =>
      request.body
      seen.add(request)
      val id = request.target.split("[/?]")(2).toLong
      if (id % 3 == 0) Reply.text(404, """{"detail":"no such user"}""")
      else Reply.json(s"""{"name":"user $id","n":1}""")
    }
    val origin: String = server.url.stripSuffix("/score")
    val scorer: Scorer = Scorer(s"$origin/users/{id}").option("outputType", "name string")
    def requests: Seq[Request] = seen.toArray(Array.empty[Request]).toSeq
  }

  private def user(id: Long) = if (id % 3 == 0) null else Row(s"user $id")

  onBothRoutes("each row costs one request, and a null in a placeholder none") { route =>
    val users = new Users
    val ids = spark.range(0, 300, 1, 2).selectExpr("nullif(id, 7) as ID")
    for (onNull <- Seq("skip", "send")) {
      val scorer = route(users.scorer).options(Map("nullOn" -> "404, 410", "onError" -> "keep", "onNull" -> onNull))
      val found = ids.score(scorer, Seq("id")).collect().toSeq
      assertEquals(found, (0L until 300).map(id => if (id == 7) Row(null, null, null) else Row(id, user(id), null)))
    }
    assertEquals(users.requests.size, 2 * 299)
    assertEquals(
      users.requests.map(r => (r.method, r.headers.get("content-length"))).distinct,
      Seq(("GET", Option.empty[String]))
    )
  }

  onBothRoutes("a null in the body is sent, unless it is all that the row has") { route =>
    val echo = serve(request => Reply.http(200, request.body))
    val scorer = route(Scorer(echo.url)).options(Map("protocol" -> "rest", "replyFormat" -> "text"))
    val rows = frame("a int, b int", Row(1, null), Row(null, 2), Row(null, null))
    def sent(scorer: Scorer) = rows.score(scorer, Seq("a", "b")).collect().toSeq.map(_.getString(2))
    val (first, second) = ("""{"a":1,"b":null}""", """{"a":null,"b":2}""")
    assertEquals(sent(scorer), Seq(first, second, null))
    assertEquals(sent(scorer.option("header.X-A", "{a}")), Seq("""{"b":null}""", null, null))
    assertEquals(sent(scorer.option("onNull", "send")), Seq(first, second, """{"a":null,"b":null}"""))
    assertEquals(sent(scorer.option("onNull", "skip")), Seq[String](null, null, null))
    assertEquals(echo.requests, 2 + 1 + 3)
  }

  test("a preview passes over rows that have a null in a placeholder") {
    val rows = spark.range(0, 9, 1, 1).selectExpr("if(id < 8, null, id) as id", "string(null) as note")
    assertContains(Scorer(s"$nowhere/u/{id}").preview(rows, Seq("id", "note")), "/u/8", """{"note":null}""")
  }

  onBothRoutes("a record that tells of a failure is data, and a null one is null") { route =>
    val payments = Seq("""{"status":"failed","amount":10}""", "null", """{"amount":null}""")
    val server = serve(request => Reply.json(s"""{"payment":${payments(request.target.last.asDigit)}}"""))
    val scorer =
      route(Scorer(server.urlOf("/{id}"))).options(Map("replyPath" -> "payment", "outputType" -> "amount double"))
    assertEquals(
      table(3).score(scorer, Seq("id")).collect().toSeq.map(_.getAs[Row]("score")),
      Seq(Row(10.0), null, Row(null))
    )
  }

  test("a list with more pages is its row's error, unless the first is asked for") {
    val server = serve(_ => Reply.text(200, "[1,2]", "Link" -> """</orders?page=2>; rel="next""""))
    val scorer = Scorer(server.urlOf("/orders/{id}")).option("outputType", "array<int>")
    assertContains(taskFailure(table(1).score(scorer, Seq("id")).collect()).getMessage, "more pages", "nextPage=none")
    assertEquals(table(1).score(scorer.option("nextPage", "none"), Seq("id")).select("score").head(), Row(Seq(1, 2)))
  }

  test("without nullOn, a 404 is its row's error and names the cure") {
    val users = new Users
    val scorer = users.scorer.option("onError", "keep").option("maxErrorRatio", 1)
    val found = spark.range(0, 30, 1, 1).toDF().score(scorer, Seq("id")).collect()
    assertEquals(found.toSeq.map(_.get(1)), (0L until 30).map(user))
    assertContains(found(3).getStruct(2).getString(2), "/users/{id}", "404", "nullOn=404", "no such user")
  }

  test("a row's headers go beside the credentials, to every instance") {
    val all = Seq(new Users, new Users)
    val scorer = Scorer(s"${all(0).origin}/a/{id}", s"${all(1).origin}/b/{id}?key=1")
      .options(Map("header.X-Row" -> "{{{name}}}", "bearerToken" -> "secret", "nullOn" -> "404", "outputName" -> "n"))
      .option("concurrency", 8)
    table(400).selectExpr("id", "concat('n', id) as name").score(scorer, Seq("id", "name")).collect()
    for ((users, form) <- all.zip(Seq("/a/%s", "/b/%s?key=1"))) {
      assert(users.requests.nonEmpty)
      for (request <- users.requests) {
        assertEquals(request.target, form.format(request.headers("x-row").stripPrefix("{n").stripSuffix("}")))
        assertEquals(request.headers("authorization"), "Bearer secret")
      }
    }
  }

  test("one row's redirect is not another's") {
    val server = serve { request =>
      if (request.target == "/score") Reply.text(308, "", "Location" -> s"/of/${request.headers("x-row")}")
      else Reply.json(request.target.stripPrefix("/of/"))
    }
    val scorer = Scorer(server.url).option("protocol", "rest").option("header.X-Row", "{id}")
    assertEquals(table(20).score(scorer, Seq("id")).where("score = id").count(), 20L)
  }

  test("a row larger than maxBatchBytes travels alone") {
    val server = serve(request => Reply.http(200, request.body.reverse))
    val scorer = Scorer(server.url).options(Map("protocol" -> "rest", "body" -> "raw", "replyFormat" -> "binary"))
    val large = spark.range(1).selectExpr("binary(concat(repeat('a', 3000000), 'b')) as image")
    assertEquals(
      large.score(scorer, Seq("image")).selectExpr("length(score)", "string(substr(score, 1, 2))").head(),
      Row(3000001, "ba")
    )
  }

  test("records that come back sorted by their id reach their own rows") {
    val server = serve { request =>
      val ids = "\\d+".r.findAllIn(request.text).map(_.toInt).toVector.sorted
      Reply.json(ids.map(id => s"""{"id":$id,"name":"user $id"}""").mkString("[", ",", "]"))
    }
    val scorer = Scorer(server.url)
      .options(Map("protocol" -> "json", "rowFormat" -> "columns", "outputType" -> "id long, name string"))
      .option("batchSize", 50)
    def misplaced(scorer: Scorer) = spark
      .range(0, 100, 1, 1)
      .selectExpr("id * 37 % 100 as ids")
      .score(scorer, Seq("ids"))
      .where("not score.id <=> ids")
      .count()
    assertEquals(misplaced(scorer.option("matchOn", "id")), 0L)
    assertEquals(server.requests, 2)
    assertEquals(misplaced(scorer), 0L)
  }

  test("a saved pipeline and a stream keep the placeholders") {
    val scorer = new Users().scorer.option("nullOn", 404)
    val (saved, input) = (newDirectory().resolve("model").toString, newDirectory())
    val stage = new ScoreTransformer().setScorer(scorer).setInputCols(Array("id"))
    new org.apache.spark.ml.Pipeline().setStages(Array(stage)).fit(table(1)).save(saved)
    Files.write(input.resolve("ids.csv"), "1\n3\n".getBytes)
    val scored = PipelineModel.load(saved).transform(spark.readStream.schema("id long").csv(input.toString))
    val query = scored.writeStream.format("memory").queryName("users").start()
    try query.processAllAvailable()
    finally query.stop()
    assertEquals(spark.table("users").collect().toSeq, Seq(Row(1L, user(1)), Row(3L, null)))
  }

  test("a request that cannot be made is refused on the driver, with the cure") {
    def score(path: String, features: String*)(options: (String, String)*) =
      table(1).score(Scorer(nowhere + path).options(options.toMap), features)
    assertRefused("only in its path and its query")(Scorer("http://{id}.example/a"))
    assertRefused("malformed at character 15")(Scorer("http://a/{id}/{b c"))
    assertRefused("No feature fills {lang}", "Add that column")(score("/{id}?l={lang}", "id")())
    assertRefused("{{ and }}")(score("/{id}", "id")("header.X-Json" -> """{"a":1}"""))
    assertRefused("URL's query")(score("/{id}", "id")("params" -> """{"lang":"de"}"""))
    assertRefused("takes one value", "array_join")(score("/{vector}", "vector")())
    assertRefused("Host")(score("/{id}", "id")("header.Host" -> "{id}"))
    assertRefused("json does not fill")(score("/{id}", "id")("protocol" -> "json"))
    assertRefused("?name={name}")(score("/{id}", "id", "name")("method" -> "get"))
    assertRefused("name, vector are left")(score("/{id}", "id", "name", "vector")("body" -> "raw"))
    assertRefused("singleRow=true")(score("/", "id")("protocol" -> "json", "nullOn" -> "404"))
    assertRefused("one value")(score("/{id}", "id")("replyFormat" -> "text", "outputType" -> "array<int>"))
    assertRefused("404,410")(Scorer(nowhere).option("nullOn", "not found"))
  }
}
