package sluice.spark

import java.nio.file.{Files, Paths}
import java.util.concurrent.atomic.AtomicReference

import org.apache.spark.sql.Row

import sluice.testing.{Model, Reply}

class CsvJobSuite extends JobSuite {
  private val clean = "id,a,b.c\n007,1.5,2\nx,3,4\n"

  private def score(input: String, output: String, more: String*) =
    job(
      Seq("--url", serve(Model.handler(2)).url, "--input", input, "--output", output, "--features", "a,b.c") ++ more: _*
    )

  private def refusal(text: String, more: String*) = score(file("in.csv", text), newPath("out.parquet"), more: _*)

  private def scored(text: String, summary: String = "", more: Seq[String] = Nil): Seq[Row] = {
    val output = newPath("out.parquet")
    score(file("in.csv", text), output, more: _*).succeeded(summary)
    spark.read.parquet(output).collect().toSeq
  }

  for (
    (name, text) <- Seq(
      "clean" -> clean,
      "with a byte-order mark, quotes and CRLF" -> "\ufeff\"id\",\"a\",\"b.c\"\r\n\"007\",\"1.5\",2\r\nx,3,4",
      "with empty rows" -> "\n,,\n  \nid,a,b.c\n\n007,1.5,2\n,,\n \t\nx,3,4\n,,,,\n\n",
      "with semicolons and a title" -> "Customers;;\nExported;today\n\nid;a;b.c\n007;1.5;2\nx;3;4\n",
      "with tabs, capitals and spaces" -> "id\t A \tB.C\n007\t 15e-1\t+2\u00a0\nx\t3.\t4\n"
    )
  ) test(s"a file $name gives the same rows") {
    assertEquals(scored(text), Seq(Row("007", 1.5, 2L, 5.5), Row("x", 3.0, 4L, 11.0)))
  }

  test("blank feature cells are missing values, and are counted") {
    val rows =
      scored("id,a,b.c\n1,,2\n2,  ,NA\n3,1,2\n", "missing values: 3 (a 2, b.c 1)", Seq("--read-option=nullValue=NA"))
    assertEquals(rows.map(_.getDouble(3).toString), Seq("NaN", "NaN", "5.0"))
  }

  test("other cells come out as they went in") {
    val output = newPath("out.csv")
    score(file("in.csv", "note,a,b.c\n\" two\nlines, \"\"quoted\"\" \\\",1,2\n"), output).succeeded("rows: 1\n")
    val text = spark.read.option("wholetext", true).text(output).head().getString(0)
    assertEquals(text, "note,a,b.c,score\n\" two\nlines, \"\"quoted\"\" \\\",1,2,5.0\n")
  }

  test("a cell reaches a URL as it was written, and a nested score is JSON in the output") {
    val server = serve(request => Reply.json(s"""{"seen":{"target":"${request.target}","body":${request.text}}}"""))
    val output = newPath("out.csv")
    val flags = Seq("--features=id,n", "--option=outputType=seen struct<target:string,body:map<string,double>>")
    job(
      Seq("--url", s"${server.url}/{id}", "--input", file("in.csv", "ID;n\n007;1.5\n"), "--output", output) ++ flags: _*
    )
      .succeeded("rows: 1\n")
    val cell = spark.read.option("header", true).option("escape", "\"").csv(output).head().getString(2)
    assertEquals(cell, """{"seen":{"target":"/score/007","body":{"n":1.5}}}""")
  }

  test("each feature gets the type that all its cells have") {
    val body = new AtomicReference[String]
    val server = serve { request => body.set(request.text); Reply.json("[0, 0]") }
    val input =
      file("in.csv", "u,big,ok,plan,zip,v\n9007199254740993,12345678901234567890,TRUE, a b,01234,[1]\n1,1,false,,A1,\n")
    val flags = Seq("--features=u,big,ok,plan,zip", "--feature-type=ZIP=string", "--option=protocol=json", "--check")
    job(Seq("--url", server.url, "--input", input) ++ flags: _*).succeeded("missing values: 1 (plan 1)")
    assertEquals(
      body.get,
      """[{"u":9007199254740993,"big":12345678901234567890,"ok":true,"plan":"a b","zip":"01234"},""" +
        """{"u":1,"big":1,"ok":false,"plan":null,"zip":"A1"}]"""
    )
  }

  test("--feature-type double lets raw round a large whole number") {
    val text = "id,a,b.c\nx,16777217,0\n"
    refusal(text).failed("'a'", "float32")
    assertEquals(scored(text, more = Seq("--feature-type=a=double")).head.getDouble(3), 16777216.0)
  }

  test("text among numbers is never scored, whatever the protocol carries") {
    refusal(clean + "y,N/A,5\n", "--option=protocol=json").failed("'a' holds 'N/A'", "nullValue", "'a=string'")
    refusal(clean + "y,1d,5\n").failed("'a' holds '1d'")
    refusal("id;a;b.c\nx;1,5;2\n", "--option=protocol=json").failed("'a' holds '1,5'", "decimal point")
    refusal("id,a,b.c\nx,one,2\n").failed("'a' is string")
  }

  test("a number in another country's way is never sent as text") {
    val spaced = Seq(" ", "\u00a0", "\u202f", "\u2009").map(space => s"1${space}019,5")
    val marked = Seq("1.019,5", "1,019.5", "1'019.5", "1\u2019019.5", "1\u066c019\u066b5", "\u20131,5", "\u200e-1,5")
    for (cell <- spaced ++ marked ++ Seq("1.019,50 EUR", "CHF 1'019.-", "R$ 1.019,50", "1 019,50 kr"))
      refusal(s"id;a;b.c\nx;$cell;2\n", "--option=protocol=json").failed(s"'a' holds '$cell'", "thousands separators")
    refusal("id,a,b.c\nx,\"1.019,5\",2\ny,3,4\n", "--option=protocol=json").failed("'1.019,5'", "decimal point")
    refusal("id,a,b.c\nx,TOP 10,2\ny,v1.2,4\n").failed("'a' is string")
  }

  test("a point that may separate thousands is not guessed at") {
    val text = "id;a;b.c\nx;1.019;0\ny;987;0\n"
    refusal(text).failed("'1.019'", "thousands", "'a=double'")
    assertEquals(scored(text, more = Seq("--feature-type=a=double")).head.getDouble(1), 1.019)
    for (plain <- Seq(text.replace(';', ','), text + "z;0.125;0\n"))
      assertEquals(scored(plain).head.getDouble(1), 1.019)
  }

  test("a last row of totals is refused, by its label or by its sums") {
    for (last <- Seq("Total,4.5,6", "Grand total:,,", "SUMME,2.25,3", ",4.5,6", "z,1,1\nalles,5.5,7"))
      refusal(s"$clean$last\n\n,,\n").failed(s"row of totals: ${last.split('\n').last}", "Remove it")
    refusal("a,b.c\n1,2\nTotal,2\n").failed("row of totals: Total,2")
    val directory = Paths.get(file("one.csv", clean + "Total,4.5,6\n")).getParent
    Files.write(directory.resolve("two.csv"), clean.getBytes)
    score(s"$directory/*.csv", newPath("out.parquet")).failed("row of totals")
    withConf("spark.sql.files.maxPartitionBytes" -> "16") {
      refusal(clean + "z,1,1\nalles,5.5,7\n", "--read-option=multiLine=false").failed("row of totals: alles")
    }
  }

  test("rows that only resemble totals are scored") {
    for (rows <- Seq("x,1,10\ny,2,20\nz,3,30", "Total,1,2\nMen,1,1\nTotal,5,5", "Total,9,9\nx,1,1\nTotal SA,1,2"))
      assertEquals(scored(s"id,a,b.c\n$rows\n").size, 3)
  }

  test("a marker among formatted numbers or booleans does not make them text") {
    for (cell <- Seq("1,5", "$12.50", "12%"))
      refusal(s"id;a;b.c\nx;$cell;2\ny;N/A;2\n", "--option=protocol=json").failed("'a' holds 'N/A'", "not a number")
    refusal("id,a,b.c\nx,true,2\ny,N/A,2\n", "--option=protocol=json").failed("'N/A', which is not true or false")
  }

  test("nullValue leaves the cells of other columns alone") {
    val rows = scored("id,a,b.c\nNA,1,2\nDE, NA ,2\n", "missing values: 1 (a 1)", Seq("--read-option=nullValue=NA"))
    assertEquals(rows.map(row => row.getString(0) -> row.isNullAt(1)), Seq("NA" -> false, "DE" -> true))
  }

  test("a whole number is rounded to a double only when asked") {
    val id = "9007199254740993"
    for ((one, other) <- Seq(id -> "NaN", id -> "7.0", s"$id.0" -> "7", s"[$id]" -> "[1]"))
      refusal(s"id,a,b.c\nx,$one,0\ny,$other,0\n").failed(s"'a' holds $id", "'a=double'")
    val rounded = scored(s"id,a,b.c\nx,$id,0\ny,7.0,0\n", more = Seq("--feature-type=a=double"))
    assertEquals(rounded.head.getDouble(1), 9007199254740992.0)
    assertEquals(scored("id,a,b.c\nx,9007199254740992,0\ny,7.0,0\n").head.getDouble(1), 9007199254740992.0)
  }

  test("text in another encoding is refused with the option that reads it") {
    val input = Files.write(Paths.get(newPath("in.csv")), "id,a,b.c\nZürich €,1,2\n".getBytes("windows-1252")).toString
    val output = newPath("out.parquet")
    score(input, output).failed("not UTF-8", "encoding=windows-1252")
    score(input, output, "--read-option=encoding=windows-1252").succeeded()
    assertEquals(spark.read.parquet(output).head().getString(0), "Zürich €")
    assertEquals(scored("id,a,b.c\n\ufffd,1,2\n", more = Seq("--read-option=encoding=UTF-8")).size, 1)
  }

  test("a quote that is left open loses no row") {
    val text = "a,b.c,note\n1,2,\"cut off\n3,4,x\n5,6,y\n"
    refusal(text).failed("looks like a row: 3,4,x", "quote=", "multiLine=true")
    assertEquals(scored(text, more = Seq("--read-option=quote=")).map(_.getString(2)), Seq("\"cut off", "x", "y"))
    val meant = scored("a,b.c,note\n1,2,\"one\n3,4,x\"\n", more = Seq("--read-option=multiLine=true"))
    assertEquals(meant.map(_.getString(2)), Seq("one\n3,4,x"))
  }

  test("a file that does not fit its header is refused") {
    refusal(clean + "y,1,5,6\n").failed("header's 3 cells: y,1,5,6")
    refusal(clean + "y,1\n").failed("header's 3 cells: y,1")
    refusal("y,1,2\n" + clean).failed("above the header", "y,1,2")
    refusal("007,1.5,2\nx,3,4\n").failed("no column 'a'", "007, 1.5, 2")
    refusal(clean, "--read-option=sep=;").failed("no column 'a'", "id,a,b.c")
    refusal("").failed("is empty")
  }

  test("mixed line ends change no cell") {
    for (ends <- Seq(Seq("\r\n", "\n", "\r\n"), Seq("\n", "\r\n", "\r"), Seq("\r", "\n", "\n"))) {
      val text = Seq("a,b.c,id", "1.5,2,007", "3,4,\"x,y\"").zip(ends).map { case (line, end) => line + end }.mkString
      assertEquals(scored(text), Seq(Row(1.5, 2L, "007", 5.5), Row(3.0, 4L, "x,y", 11.0)))
    }
    assertEquals(scored("Customers\r\n" + clean).map(_.getDouble(3)), Seq(5.5, 11.0))
  }

  test("mixed line ends beside a quoted line break are refused with the cure") {
    val text = "id,a,b.c\r\n007,1.5,2\n\"x\ny\",3,4\r\n"
    refusal(text).failed("007,1.5,2", "save it with one kind")
    assertEquals(scored(text.replace("\r", "")).map(_.getString(0)), Seq("007", "x\ny"))
  }

  test("files whose headers differ are refused") {
    val directory = Paths.get(file("one.csv", clean)).getParent
    Files.write(directory.resolve("two.csv"), "id,b.c,a\ny,1,2\n".getBytes)
    score(s"$directory/*.csv", newPath("out.parquet")).failed("header")
  }

  test("headers are compared also where a column has no name") {
    val directory = Paths.get(file("one.csv", ",a,b.c\n0,1,2\n")).getParent
    Files.write(directory.resolve("two.csv"), "\"\",\"a\",\"b.c\"\r\n0,3,4\r\n".getBytes)
    score(s"$directory/*.csv", newPath("out.parquet")).succeeded("rows: 2\n")
    Files.write(directory.resolve("two.csv"), ",b.c,a\n0,1,2\n".getBytes)
    score(s"$directory/*.csv", newPath("out.parquet")).failed("',b.c,a'", "',a,b.c'", "separately")
  }
}
