package sluice.spark

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths}
import java.util.zip.GZIPOutputStream

import sluice.testing.{Model, Reply}

class JsonJobSuite extends JobSuite {
  private val (first, second) = ("""{"a": 1.5, "b": 2}""", """{"a": 3, "b": 4}""")
  private val array = s"[\n  $first,\n  $second\n]\n"

  private def score(input: String, output: String, more: String*) =
    job(Seq("--url", serve(Model.handler(2)).url, "--input", input, "--output", output, "--features=a,b") ++ more: _*)

  private def scores(input: String): Seq[String] = {
    val output = newPath("out.parquet")
    score(input, output).succeeded()
    spark.read.parquet(output).select("score").collect().toSeq.map(_.getDouble(0).toString)
  }

  private def refusal(text: String, more: String*) = score(file("in.json", text), newPath("out.parquet"), more: _*)

  private def check(feature: String, values: Seq[String], more: String*) = {
    val url = serve(_ => Reply.json(values.map(_ => 0).mkString("[", ",", "]"))).url
    val input = file("in put.jsonl", values.map(value => s"""{"Age": $value}""").mkString("\n"))
    job(Seq("--url", url, "--input", input, "--features", feature, "--option=protocol=json", "--check") ++ more: _*)
  }

  for (
    (name, text) <- Seq(
      "an array on one line" -> s"[$first, $second]",
      "an array over several lines" -> array,
      "an array with a byte-order mark and CRLF" -> ("\ufeff" + array.replace("\n", "\r\n")),
      "lines with mixed ends" -> s"$first\r\n\n$second\r"
    )
  ) test(s"$name gives the same rows")(assertEquals(scores(file("in.json", text)), Seq("5.5", "11.0")))

  test("a gzipped array is read, and an empty text in it is a missing number") {
    val path = newPath("in.json.gz")
    val out = new GZIPOutputStream(Files.newOutputStream(Paths.get(path)))
    out.write(array.replace("1.5", "\"\"").getBytes(UTF_8))
    out.close()
    assertEquals(scores(path), Seq("NaN", "11.0"))
  }

  test("a file of which Spark would drop a part is refused") {
    refusal(array + array).failed("second value on line 5", "one array of objects")
    refusal(array.replace(second, s"null,\n$second")).failed("not an object on line 3")
    refusal(array.replace("3,", "3")).failed("not valid JSON on line 3")
    val objects = s"$first\n$second".replace(", ", ",\n")
    refusal(objects).failed("one object on each line")
    refusal(objects, "--read-option=multiLine=true").failed("second value on line 3")
  }

  test("text among numbers is named by its line and column, and each cure works") {
    val values = Seq("1.5", "null", "\"n/a\"", "4")
    check("age", values).failed("'Age' holds \"n/a\" on line 3 of", "in put.jsonl, but 1.5 on line 1.", "'Age=string'")
    check("age", values.updated(2, "null")).succeeded("Age double")
    check("age", values, "--feature-type=Age=string").succeeded("Age string")
    refusal(array.replace("4", "\"4\"")).failed("'b' holds \"4\" on line 3")
  }

  test("values of two kinds are found in lists and fields too") {
    check("age", Seq("[1, 2]", "[3, \"-\"]")).failed("\"-\" on line 2")
    check("age", Seq("[1, 2]", "\"n/a\"")).failed("\"n/a\" on line 2", "a list on line 1")
    check("age", Seq("true", "1")).failed("true on line 1", "1 on line 2")
    check("age.years", Seq("""{"years": "?"}""", """{"years": 2}""")).failed("'age.years' holds \"?\" on line 1")
  }

  test("a column that is all text may hold digits") {
    check("age", Seq("\"12\"", "\"n/a\"", "null")).succeeded("Age string")
  }
}
