package sluice.spark

import java.util.concurrent.atomic.AtomicReference

import org.apache.spark.ml.linalg.{SQLDataTypes, Vectors}
import org.apache.spark.mllib.util.MLUtils
import org.apache.spark.sql.{AnalysisException, DataFrame, Row}
import org.apache.spark.sql.types.StructType

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Reply, Request}

/** Features of each type on their way out, and scores of each type on their way back. */
class FrameTypesSuite extends FrameSuite {
  private val nowhere = Scorer("http://127.0.0.1:1/never-called")
  private def as(protocol: String) = nowhere.option("protocol", protocol)

  /** The one request that scoring `input` makes. */
  private def request(input: DataFrame, features: Seq[String], reply: Reply)(scorer: Scorer => Scorer): Request = {
    val seen = new AtomicReference[Request]
    val server = serve { request => seen.set(request); reply }
    input.score(scorer(Scorer(server.url).option("batchSize", 8)), features).collect()
    assertEquals(server.requests, 1)
    seen.get
  }

  private def floatsSent(input: DataFrame, route: Scorer => Scorer): String = {
    val reply = Reply.scores(Seq.fill(input.count().toInt)(0f))
    request(input, input.columns.toSeq, reply)(route).rows(1).flatten.mkString(" ")
  }

  private def jsonSent(input: DataFrame, features: Seq[String])(scorer: Scorer => Scorer): String = {
    val reply = Reply.json(Seq.fill(input.count().toInt)(0).mkString("[", ",", "]"))
    request(input, features, reply)(scorer(_).option("protocol", "json")).text
  }

  private def scoresOf(route: Scorer => Scorer, outputType: String, reply: String): Seq[Any] = {
    val scorer = route(Scorer(serve(_ => Reply.json(reply)).url)).option("protocol", "json")
    val scored = table(2, partitions = 1).score(scorer.option("batchSize", 2).option("outputType", outputType), vector)
    scored.collect().toSeq.map(_.get(3))
  }

  onBothRoutes("raw gets scalars in the order given, with NaN for null") { route =>
    val floats = frame("b float, a float", Row(1f, 2f), Row(null, 4f))
    assertEquals(floatsSent(floats, route), "1.0 2.0 NaN 4.0")
    assertEquals(floatsSent(floats.select("a", "b"), route), "2.0 1.0 4.0 NaN")
    assertEquals(floatsSent(frame("a double, b double", Row(0.1, null), Row(3.0, 4.0)), route), "0.1 NaN 3.0 4.0")
    val mixed = frame(
      "a boolean, b tinyint, c smallint, d int, e bigint, f decimal(5,2), g array<double>",
      Row(true, -2.toByte, 3.toShort, 4, 5L, new java.math.BigDecimal("6.25"), Seq(7.0, 8.0)),
      Row(null, null, null, null, null, null, Seq[Any](null, 9.0))
    )
    assertEquals(floatsSent(mixed, route), "1.0 -2.0 3.0 4.0 5.0 6.25 7.0 8.0 NaN NaN NaN NaN NaN NaN NaN 9.0")
  }

  onBothRoutes("a null anywhere in a long array is a missing value") { route =>
    val lists = Seq(0, 63, 64, 129).map(at => Seq.tabulate[Any](130)(i => if (i == at) null else i.toFloat))
    val sent = floatsSent(frame("v array<float>", lists.map(Row(_)): _*), route)
    assertEquals(sent, lists.flatten.map(value => if (value == null) "NaN" else value).mkString(" "))
  }

  onBothRoutes("dense and sparse vectors are sent in full, and a null one is a bad row") { route =>
    val schema = new StructType().add("v", SQLDataTypes.VectorType)
    val rows = Seq(Vectors.dense(1, 2, 3), Vectors.sparse(3, Array(1), Array(5.0)), Vectors.sparse(3, Nil)).map(Row(_))
    val vectors = frame(schema, rows: _*)
    for (input <- Seq(vectors, MLUtils.convertVectorColumnsFromML(vectors)))
      assertEquals(floatsSent(input, route), "1.0 2.0 3.0 0.0 5.0 0.0 0.0 0.0 0.0")
    val scored = frame(schema, Row(null)).score(route(Scorer(serve().url)).option("protocol", "json"), Seq("v"))
    assertContains(taskFailure(scored.collect()).getMessage, "'v' is null")
  }

  onBothRoutes("each type travels unchanged under its own name") { route =>
    val values = Seq(
      "'sä\"y 🙂'" -> "\"sä\\\"y 🙂\"",
      "''" -> "\"\"",
      "-9007199254740991" -> "-9007199254740991",
      "true" -> "true",
      "cast(0.00000001 as decimal(10, 8))" -> "0.00000001",
      "-12345678901234567890123.5" -> "-12345678901234567890123.5",
      "date'0001-02-03'" -> "\"0001-02-03\"",
      "timestamp'2024-02-29 01:02:03+02:00'" -> "\"2024-02-28T23:02:03.000000Z\"",
      "timestamp'1500-01-01 00:00:00.000001Z'" -> "\"1500-01-01T00:00:00.000001Z\"",
      "timestamp_ntz'1969-12-31 23:59:59.5'" -> "\"1969-12-31T23:59:59.500000\"",
      "array('a', null, 'ccc')" -> """["a",null,"ccc"]""",
      "array(1S, -2S)" -> "[1,-2]",
      "array(true, false)" -> "[true,false]",
      "array(1.5, null)" -> "[1.5,null]",
      "array(timestamp'2000-01-01 00:00:00Z')" -> """["2000-01-01T00:00:00.000000Z"]""",
      "cast(array() as array<int>)" -> "[]"
    )
    val names = values.indices.map(i => s"c$i")
    val columns = values.zip(names).map { case ((sql, _), name) => s"if(id = 1, $sql, null) as $name" }
    val input = spark.range(0, 2, 1, 1).selectExpr(columns: _*)
    def record(cells: Seq[String]) =
      names.zip(cells).map { case (n, cell) => s""""$n":$cell""" }.mkString("{", ",", "}")
    withConf("spark.sql.session.timeZone" -> "Asia/Tokyo") {
      assertEquals(jsonSent(input, names)(route), s"[${record(names.map(_ => "null"))},${record(values.map(_._2))}]")
    }
  }

  onBothRoutes("MLflow gets timestamps on the session's wall clock, and an unmarked tensor in UTC") { route =>
    val input = spark.range(0, 1, 1, 1).selectExpr("timestamp'2024-02-29 23:02:03Z' as t")
    def sent(protocol: String, reply: String) =
      request(input, Seq("t"), Reply.json(reply))(route(_).option("protocol", protocol)).text
    for (zone <- Seq("Asia/Tokyo", "+9:00")) withConf("spark.sql.session.timeZone" -> zone) {
      assertContains(sent("mlflow", "[0]"), """[["2024-03-01T08:02:03.000000"]]""")
      val tensor = """{"outputs":[{"name":"p","shape":[1],"data":[0]}]}"""
      assertContains(sent("kserve-v2", tensor), """["2024-02-29T23:02:03.000000Z"]""")
    }
  }

  onBothRoutes("names resolve as in select, and sendAs changes them") { route =>
    val input = frame("Age int, `a.b` int, s struct<x:int>, plan int", Row(1, 2, Row(3), 4))
    val sent = jsonSent(input, Seq("AGE", "`a.b`", "s.x", "plan"))(route(_).option("sendAs.PLAN", "Contract Type"))
    assertEquals(sent, """[{"Age":1,"a.b":2,"x":3,"Contract Type":4}]""")
  }

  onBothRoutes("scores come back as the outputType") { route =>
    assertEquals(scoresOf(route, "float", "[0.5, null]"), Seq[Any](0.5f, null))
    assertEquals(scoresOf(route, "bigint", "[9007199254740993, -1]"), Seq(9007199254740993L, -1L))
    assertEquals(scoresOf(route, "boolean", "[true, false]"), Seq(true, false))
    assertEquals(
      scoresOf(route, "string", """["jä, a label of some length", null]"""),
      Seq("jä, a label of some length", null)
    )
    assertEquals(scoresOf(route, "array<double>", "[[0.25, 0.75], [1, 0]]"), Seq(Seq(0.25, 0.75), Seq(1.0, 0.0)))
    assertEquals(
      scoresOf(route, "array<smallint>", "[[1, null, 3], null]"),
      Seq(Seq[Any](1.toShort, null, 3.toShort), null)
    )
    assertEquals(scoresOf(route, "array<string>", """[["a", null], ["", "b"]]"""), Seq(Seq("a", null), Seq("", "b")))
    val reply =
      """[{"p": [0.5, 0.25], "label": "yes", "n": 1, "k": 2}, {"p": null, "label": "no", "n": null, "k": 3}]"""
    assertEquals(
      scoresOf(route, "label string, p array<float>, n int, k tinyint", reply),
      Seq(Row("yes", Seq(0.5f, 0.25f), 1, 2.toByte), Row("no", null, null, 3.toByte))
    )
  }

  onBothRoutes("outputIndex takes one of several values") { route =>
    val server = serve(request => Reply.scores(request.rows().flatMap(row => Seq(-1f, row.head))))
    val second = route(Scorer(server.url)).option("outputIndex", 1L)
    for (scorer <- Seq(second.option("outputWidth", 2L), second.option("replyType", "float32")))
      assertEquals(table(3).score(scorer, vector).collect().toSeq.map(_.getDouble(3)), Seq(0.0, 1.0, 2.0))
  }

  test("raw reads an array only with its type or its width") {
    val server = serve(request => Reply.scores(request.rows().flatMap(_ => Seq(1f, 2f))))
    val all = Scorer(server.url).option("outputType", "array<double>")
    assertRefused("'array<double>' needs replyType or outputWidth")(table(1).score(all, vector))
    assertEquals(table(1).score(all.option("outputWidth", 2L), vector).head().get(3), Seq(1.0, 2.0): Any)
  }

  onBothRoutes("a whole decimal is a whole number, whatever its scale") { route =>
    def decimals(values: String*) = frame("d decimal(38,10)", values.map(v => Row(new java.math.BigDecimal(v))): _*)
    def sent(values: String*) = jsonSent(decimals(values: _*), Seq("d"))(route(_).option("rowFormat", "columns"))
    assertEquals(sent("9007199254740993", "0", "-100"), """{"d":[9007199254740993,0,-100]}""")
    assertEquals(sent("10.5"), """{"d":[10.5000000000]}""")
    val narrowed = decimals("16777217").score(route(Scorer(serve().url)), Seq("d"))
    assertContains(taskFailure(narrowed.collect()).getMessage, "'d'", "would change as float32")
  }

  test("a feature that cannot be carried is refused by name, with the cure") {
    val input = frame("n int, t string, d date, b binary, m map<int,int>, s struct<n:int>, a array<array<int>>")
    assertRefused("'t' is string", "raw", "protocol")(input.score(nowhere, Seq("n", "t")))
    assertRefused("'d' is date")(input.score(nowhere, Seq("d")))
    for ((name, cure) <- Seq("b" -> "base64", "m" -> "to_json", "s" -> "COLUMN.FIELD", "a" -> "flatten"))
      assertRefused(s"'$name'", cure)(input.score(nowhere, Seq(name)))
    assertRefused("'s'", "kserve-v2", "json")(input.score(as("kserve-v2"), Seq("s")))
    assertRefused("'i' holds interval", "Cast")(
      spark.sql("select array(interval 1 day) as i").score(as("json"), Seq("i"))
    )
    assertRefused("map_entries")(frame("k map<array<int>,int>").score(as("json"), Seq("k")))
    assertRefused("30 levels")(frame(s"deep ${"array<" * 31}int${">" * 31}").score(as("json"), Seq("deep")))
    assertRefused("one string column", "concat_ws")(input.score(as("openai-embeddings"), Seq("t", "n")))
    assertRefused("'n' is int")(input.score(as("openai-embeddings"), Seq("n")))
    assertRefused("n and s.n", "sendAs")(input.score(as("json"), Seq("n", "s.n")))
    assertRefused("no features")(input.score(nowhere, Nil))
    assertRefused("'s.*'")(input.score(nowhere, Seq("s.*")))
    assertRefused("required names 't'")(input.score(nowhere.option("required", "t"), Seq("n")))
    assertRefused("sendAs names 't'")(input.score(nowhere.option("sendAs.t", "u"), Seq("n")))
    assertContains(intercept[AnalysisException](input.score(nowhere, Seq("typo"))).getMessage, "typo")
  }

  test("an outputType that cannot be filled is refused") {
    def score(scorer: Scorer, outputType: String) =
      table(1).score(scorer.option("batchSize", 2).option("outputType", outputType), vector)
    assertRefused("'dubble' is not a Spark type")(score(nowhere, "dubble"))
    assertRefused("map<int,int>", "kserve-v2")(score(as("kserve-v2"), "struct<a:map<int,int>>"))
    assertRefused("interval day")(score(as("json"), "array<interval day>"))
    assertRefused("30 levels")(score(as("json"), s"${"array<" * 100000}int${">" * 100000}"))
    assertRefused("twice")(score(as("json"), "a int, a int"))
    assertRefused("only numbers")(score(nowhere, "string"))
    assertRefused("raw", "array")(score(nowhere, "struct<a:int>"))
  }

  test("embeddings are array<float> unless outputType says otherwise") {
    def typeWith(scorer: Scorer) = table(1).score(scorer, Seq("name")).schema("score").dataType.simpleString
    assertEquals(typeWith(as("openai-embeddings")), "array<float>")
    assertEquals(typeWith(as("openai-embeddings").option("outputType", "array<double>")), "array<double>")
  }
}
