package sluice.spark

import org.apache.spark.SparkEnv
import org.apache.spark.sql.{AnalysisException, Row, SparkSession}
import org.apache.spark.sql.functions.{col, lit, sum, when}

import sluice.{Scorer, SluiceExtensions}
import sluice.sql.syntax._
import sluice.testing.Reply

/** The ways to make a call, what it sends, and what it shows. */
class CallApiSuite extends CallSuite {

  /** Answers a row with the request's own text. */
  private def echo: Scorer = {
    val server = serve(request => Reply.text(200, request.text))
    Scorer(server.url).options(Map("protocol" -> "rest", "replyFormat" -> "text", "outputType" -> "string"))
  }

  private def customer = spark.sql("SELECT 'a' AS Contract, 250 AS cents, named_struct('zip', 7) AS address")

  private def assertNotAnalysed(parts: String*)(query: => Any)(implicit at: munit.Location): Unit =
    assertContains(intercept[AnalysisException](query).getMessage, parts: _*)

  test("a feature has one name in a Column, in SQL, in the table function and in score") {
    val path = newDirectory().resolve("customers").toString
    customer.write.parquet(path)
    val rows = spark.read.parquet(path)
    rows.createOrReplaceTempView("customers")
    val model = echo.option("sendAs.address.zip", "Zip")
    model.register(spark, "echo")
    val features =
      Seq(col("CONTRACT"), (col("cents") / 100).as("per month"), col("address.zip"), rows("cents").cast("string"))
    val queries = Seq(
      rows.select(model(features: _*)),
      rows.score(model, features).select("score"),
      spark.sql("SELECT echo(CONTRACT, `per month` => cents / 100, address.zip, string(cents)) FROM customers"),
      spark.sql(
        "SELECT p FROM echo(TABLE(customers), 'CONTRACT', 'cents / 100 AS `per month`', 'address.zip', " +
          "cents => 'string(cents)', outputCol => 'p')"
      )
    )
    for (query <- queries)
      assertEquals(query.head().getString(0), """{"Contract":"a","per month":2.5,"Zip":7,"cents":"250"}""")
  }

  test("an expression without a name gets that of select") {
    val rows = spark.range(1)
    for (query <- Seq(rows.select(echo(col("id") + 1)), rows.score(echo, Seq(col("id") + 1)).select("score")))
      assertEquals(query.head().getString(0), """{"(id + 1)":1}""")
  }

  test("a Column belongs to no session, and takes the configuration of the one that runs it") {
    val other = spark.newSession()
    other.conf.set("spark.sluice.details", "true")
    val rows = other.range(3)
    val scored = rows.select(scorer(rows("id"), lit(1)))
    assertEquals(scored.columns.toSeq, Seq("score(id, 1)"))
    assertEquals(scored.collect().map(_.getStruct(0).getDouble(0)).toSeq, Seq(2.0, 3.0, 4.0))
    assertNotAnalysed("`f`")(other.sql("SELECT f(1, 2)"))
  }

  test("with keep or details a call is a struct, and a condition leaves other rows null") {
    val kept = echo.option("onError", "keep").option("details", true).option("required", "n")
    val calls = spark.table("t").where("id < 5").select(when(col("id") > 1, kept(col("n"))).as("c"))
    assertEquals(
      calls.select("c.value", "c.error.kind", "c.details.attempts").collect().toSeq,
      Seq(
        Row(null, null, null),
        Row(null, null, null),
        Row("""{"n":2}""", null, 1),
        Row(null, "invalid", 0),
        Row("""{"n":4}""", null, 1)
      )
    )
    kept.register(spark, "kept")
    assertEquals(
      spark.sql("SELECT * FROM kept(TABLE(t), 'n')").columns.toSeq.drop(3),
      Seq("score", "score_error", "score_details")
    )
  }

  test("a bad row under a condition is named by its own id and place") {
    val failure = taskFailure(
      spark.table("t").select(col("id"), when(col("id") > 60, echo.option("required", "n")(col("n")))).collect()
    )
    assertContains(failure.getMessage, "id '66' (row 17 of partition 1)")
  }

  test("check and estimate take Columns") {
    val features = Seq(col("id") + 1, sum("k").over())
    assertEquals(scorer.estimate(spark.table("t"), features).rows, 100L)
    assertContains(sluice.sql.Scoring.checkReport(spark.table("t"), scorer, features.toArray), "901.0")
  }

  test("a call runs on the plan node, with columnar input and metrics") {
    val path = newDirectory().resolve("t").toString
    spark.table("t").write.parquet(path)
    val query = spark.sql(s"SELECT id, f(k, n) FROM parquet.`$path`")
    query.collect()
    assertEquals(scoreNodes(query).map(_.metrics("rows").value), Seq(100L))
    assertContains(query.queryExecution.toRdd.toDebugString, "ColumnarSource.scala")
  }

  test("a call works in a view, under a common table expression, and in a stream") {
    spark.sql(
      "CREATE OR REPLACE TEMPORARY VIEW scored AS WITH c AS (SELECT * FROM u) SELECT v, score FROM f(TABLE(c)) WHERE f(v, 0) < 2"
    )
    assertEquals(texts(spark.table("scored")).sorted, Vector("[0,0.0]", "[1,12.0]"))

    val path = newDirectory().resolve("t").toString
    spark.table("t").write.parquet(path)
    spark.readStream.schema(spark.table("t").schema).parquet(path).createOrReplaceTempView("events")
    val totals = spark.sql("SELECT f(k, sum(IF(id < 20, f(id, 0), 0))) AS p FROM events GROUP BY k")
    val sent = sentBy {
      val query = totals.writeStream.outputMode("complete").format("memory").queryName("totals").start()
      try query.processAllAvailable()
      finally query.stop()
    }
    assertEquals(spark.table("totals").collect().map(_.getDouble(0)).toSeq.sorted, (0 until 10).map(5.0 * _ + 20))
    assertEquals(sent, 30L)
  }

  test("plain SQL defines a function, and neither DESCRIBE nor EXPLAIN shows a secret") {
    val url = serve(request => Reply.text(200, request.text)).url
    val options = s"url '$url', protocol 'rest', ReplyFormat 'text', outputType 'string', sendAs.id 'Id'"
    spark.sql(s"CREATE OR REPLACE TEMPORARY VIEW model USING sluice OPTIONS (function 'Plain', $options)")
    assertEquals(texts(spark.sql("SELECT plain(id) FROM range(1)")), Vector("""[{"Id":0}]"""))
    assertContains(texts(spark.table("model")).head, url)

    Scorer(s"$url?key=marker")
      .option("bearerToken", "marker")
      .option("header.X-Key", "marker")
      .register(spark, "hidden")
    val queries = Seq("SELECT hidden(id) FROM t", "SELECT * FROM hidden(TABLE(t), 'id')")
    val statements = "DESCRIBE FUNCTION EXTENDED hidden" +: Seq("EXTENDED", "FORMATTED").flatMap(mode =>
      queries.map(s"EXPLAIN $mode " + _)
    )
    for (shown <- statements.map(statement => texts(spark.sql(statement)).mkString)) {
      assertContains(shown, url)
      assert(!shown.contains("marker"), shown)
    }
  }

  test("the extension gives each session the configured functions, and a mistake fails only its own") {
    val settings = Map("model.url" -> scorer.urls.head, "Model.outputType" -> "float", "wrong.url" -> "models")
    val conf = SparkEnv.get.conf
    settings.foreach { case (key, value) => conf.set(s"spark.sluice.function.$key", value) }
    SparkSession.clearActiveSession()
    SparkSession.clearDefaultSession()
    try {
      val session = SparkSession.builder().withExtensions(new SluiceExtensions).getOrCreate().newSession()
      assertEquals(
        session.sql("SELECT model(1, 2), score FROM model(TABLE(SELECT 3 AS a, 4 AS b))").head(),
        Row(5f, 11f)
      )
      assertNotAnalysed("spark.sluice.function.wrong", "must start with")(session.sql("SELECT wrong(1)"))
      assertNotAnalysed("both tables")(
        session.sql("SELECT 1 FROM range(1) a LEFT JOIN range(1) b ON model(a.id, b.id) > 1")
      )
    } finally {
      settings.keys.foreach(key => conf.remove(s"spark.sluice.function.$key"))
      SparkSession.setDefaultSession(spark)
      SparkSession.setActiveSession(spark)
    }
  }

  test("mistakes in a definition are named") {
    def define(options: String) = spark.sql(s"CREATE OR REPLACE TEMPORARY VIEW model USING sluice OPTIONS ($options)")
    assertRefused("Name the function")(define("url 'http://models/score'"))
    assertRefused("needs a url")(define("function 'g'"))
    assertRefused("Did you mean 'batchSize'")(define("function 'g', url 'http://models/score', batch_size '5'"))
    assertRefused("env:NAME")(define("function 'g', url 'https://models/score', bearerToken 'marker'"))
    assertRefused("no name for a function")(scorer.register(spark, "my model"))
  }

  test("a place where a call cannot run is named before any row is sent") {
    val sent = sentBy {
      assertNotAnalysed("Cannot call f", "lambda", "Explode")(
        spark.sql("SELECT transform(array(id), x -> f(x, 1)) FROM t")
      )
      assertNotAnalysed("Cannot call f", "no features")(spark.sql("SELECT f() FROM t"))
      assertNotAnalysed("Cannot call f", "'s' is string")(spark.sql("SELECT f(s) FROM (SELECT 'a' AS s)"))
      assertNotAnalysed("must be a table", "TABLE(customers)")(spark.sql("SELECT * FROM f(1, 2)"))
      assertNotAnalysed("in quotes")(spark.sql("SELECT * FROM f(TABLE(t), 1)"))
      assertNotAnalysed("already has a column 'k'")(spark.sql("SELECT * FROM f(TABLE(t), 'id', outputCol => 'k')"))
      assertNotAnalysed("both tables", "inner join")(spark.sql("SELECT * FROM t LEFT JOIN u ON f(k, v) > 5").collect())
    }
    assertEquals(sent, 0L)
  }

  if (!org.apache.spark.SPARK_VERSION.startsWith("3.")) test("a variant goes in and comes out") {
    val server = serve(request => Reply.json(request.text))
    Scorer(server.url).option("protocol", "rest").option("outputType", "doc variant").register(spark, "same")
    val query = """SELECT to_json(same(doc).doc) FROM (SELECT parse_json('{"a":[1]}') AS doc FROM range(1))"""
    assertEquals(texts(spark.sql(query)), Vector("""[{"a":[1]}]"""))
    assertEquals(server.requests, 1)
  }
}
