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
