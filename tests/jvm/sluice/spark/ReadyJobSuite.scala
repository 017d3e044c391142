package sluice.spark

import java.io.File
import java.nio.file.{Files, Paths}

import org.apache.spark.TaskContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerJobStart}

import sluice.testing.{Model, Reply}

class ReadyJobSuite extends JobSuite {
  private lazy val input = {
    val path = newPath("in.parquet")
    table(20).write.parquet(path)
    path
  }

  private def score(from: String, to: String, more: String*) =
    job(Seq("--url", serve().url, "--input", from, "--output", to) ++ more: _*)

  test("with a cache, a job that fails says that it resumes, and does") {
    @volatile var isPaid = false
    val server = serve(request =>
      if (isPaid || request.number <= 3) sluice.testing.Model.handler(1)(request)
      else sluice.testing.Reply.text(402, "pay")
    )
    val flags = Seq(
      "--url",
      server.url,
      "--input",
      file("rows.csv", (0 until 100).mkString("x\n", "\n", "")),
      "--features",
      "x"
    ) ++
      Seq(
        "--output",
        newPath("scored.parquet"),
        "--option",
        s"cache=${newPath("cache")}",
        "--option",
        "batchSize=10",
        "--option",
        "prefetch=1"
      )
    job(flags: _*).failed("402", "The same command resumes")
    job(
      flags.take(6) ++ Seq("--output", newPath("so-far.parquet")) ++ flags.slice(8, 10) :+ "--option=cacheMode=only": _*
    )
      .succeeded("rows: 100", "cached rows: 30")
    isPaid = true
    job(flags: _*).succeeded("rows: 100", "cached rows: 30")
    val output = newPath("scored.parquet")
    job(flags.take(6) ++ Seq("--output", output, "--option", s"cache=$output/_cache"): _*).failed("Keep them apart")
  }

  test("each format is written and read again by its ending") {
    val last = Seq("a.orc", "b.jsonl", "c.CSV", "d.json.gz", "e.parquet/").zipWithIndex.foldLeft(input) {
      case (from, (name, step)) =>
        val to = s"${newDirectory()}/$name"
        score(from, to, s"--output-col=s$step").succeeded("rows: 20\n", "failed rows: 0", "rows/s", "bottleneck: ")
        to
    }
    val rows = spark.read.parquet(last)
    for (step <- 0 to 4) assertScored(rows.selectExpr("bigint(id) as id", s"double(s$step) as score"), 0 until 20)
  }

  test("tables and other sources are named by flags") {
    val url = serve().url
    spark.read.parquet(input).createOrReplaceTempView("unscored")
    def toTable(more: String*) = job(Seq("--url", url, "--output-table", "job_output") ++ more: _*)
    try {
      toTable("--input-table", "unscored", "--write-option", "compression=gzip").succeeded("rows: 20")
      assertScored(spark.table("job_output"), 0 until 20)
      assert(spark.table("job_output").inputFiles.forall(_.endsWith(".gz.parquet")))
      toTable("--input", input).failed("already exists")
      toTable("--input-table", "default.JOB_OUTPUT", "--overwrite").failed("also the input")
      val files = new File(new java.net.URI(spark.table("job_output").inputFiles.head)).getParent
      toTable("--input", files, "--input-format", "parquet", "--overwrite").failed("also the input")
      job(
        "--url",
        url,
        "--input",
        files,
        "--input-format",
        "parquet",
        "--output-col",
        "again",
        "--output-format",
        "noop",
        "--overwrite"
      )
        .succeeded("rows: 20")
    } finally { spark.sql("drop table if exists job_output"); () }
  }

  test("the summary counts failed rows, and CSV holds their errors") {
    val rows = file("in.jsonl", """{"id": 1, "Features": [1, 2, 3, 4]}""" + "\n\n" + """{"id": 2}""")
    val output = newPath("out.csv")
    score(rows, output, "--option", "onError=keep").succeeded("rows: 2", "failed rows: 1 (see the column score_error)")
    val written = spark.read.option("header", true).option("escape", "\"").csv(output).collect()
    assertEquals(written.head.getAs[String]("score"), "30.0")
    assertContains(written.last.getAs[String]("score_error"), """{"kind":"invalid"""")
  }

  test("the summary gives the batch size and the concurrency in force") {
    val options = Seq("--option", "batchSize=7", "--option", "concurrency=3", "--output-format", "noop", "--overwrite")
    job(Seq("--url", serve().url, "--input", input) ++ options: _*)
      .succeeded("batch size: up to 7 rows on average", "concurrency: 3.0 for each executor")
  }

  test("the summary names a slow server as the bottleneck") {
    val slow = serve { request => Thread.sleep(100); Model.handler()(request) }
    val options = Seq("--option", "batchSize=1", "--option", "concurrency=1", "--output-format", "noop", "--overwrite")
    job(Seq("--url", slow.url, "--input", input) ++ options: _*)
      .succeeded("requests: 20 (0 retries)", "bottleneck: waiting for the model server", "Add model servers")
  }

  test("an output is replaced only with --overwrite, and only by a job that succeeds") {
    val output = newPath("out.parquet")
    def beside = new File(output).getParentFile.list().toSeq
    def failing(more: String*) =
      job(
        Seq("--url", serve(_ => Reply.text(404, "no such model")).url, "--input", input, "--output", output) ++ more: _*
      )
    failing().failed("404", "no such model")
    assertEquals(beside, Nil)
    score(input, output).succeeded()
    score(input, output, "--output-col", "again").failed("already exists", "--overwrite")
    failing("--overwrite").failed("404")
    assertScored(spark.read.parquet(output), 0 until 20)
    score(input, output, "--output-col", "again", "--overwrite").succeeded()
    assertEquals(spark.read.parquet(output).columns.toSeq, Seq("id", "name", "vector", "again"))
    assertEquals(beside, Seq("out.parquet"))
  }

  test("a task that outlives a failed job leaves no output behind") {
    val rows = table(20).repartition(2).localCheckpoint()
    // The first partition opens its file even after it has been killed.
    val late = rows.rdd.mapPartitionsWithIndex { (index, partition) =>
      if (index == 0) {
        while (!TaskContext.get().isInterrupted()) Thread.sleep(10)
        Thread.sleep(1000)
      }
      partition
    }
    spark.createDataFrame(late, rows.schema).createOrReplaceTempView("late")
    val output = newPath("out.parquet")
    val url = serve(_ => Reply.text(404, "no such model")).url
    val delaysEvents = new SparkListener {
      override def onJobStart(event: SparkListenerJobStart): Unit = Thread.sleep(1000)
    }
    spark.sparkContext.addSparkListener(delaysEvents)
    try job("--url", url, "--input-table", "late", "--output", output).failed("404")
    finally spark.sparkContext.removeSparkListener(delaysEvents)
    while (spark.sparkContext.statusTracker.getExecutorInfos.exists(_.numRunningTasks > 0)) Thread.sleep(10)
    assertEquals(new File(output).getParentFile.list().toSeq, Nil)
  }

  test("the input is never replaced, by whatever name") {
    val parent = new File(input).getParent
    val link = Files.createSymbolicLink(Paths.get(newPath("link.parquet")), Paths.get(input)).toString
    val outputs = Seq(input, s"file:$input/", s"$parent/x/../in.parquet", link, parent, s"$input/sub")
    for (output <- outputs) score(input, output, "--overwrite", "--output-format", "parquet").failed("also the input")
    score(s"$parent/i*.parquet", input, "--overwrite").failed("also the input")
    assertEquals(spark.read.parquet(input).count(), 20L)
  }

  test("a database's table is never replaced while it may be the input") {
    val database = "jdbc:derby:memory:ready_job;create=true"
    def rowsOf(name: String) = spark.read.jdbc(database, name, new java.util.Properties).count()
    spark.range(3).write.jdbc(database, "customers", new java.util.Properties)
    val flags = Seq(s"--url=${serve(Model.handler(1)).url}", "--features=id", "--overwrite") ++
      Seq(
        "--input-format=jdbc",
        "--output-format=jdbc",
        s"--read-option=url=$database",
        s"--write-option=url=$database"
      )
    def copy(from: String, to: String) = job(flags ++ Seq(s"--read-option=$from", s"--write-option=dbTable=$to"): _*)
    val names = Seq("customers", "CUSTOMERS", "app.customers", "\"APP\".\"CUSTOMERS\"", "(select * from customers) t")
    for (from <- names.map("dbtable=" + _) :+ "query=select * from customers")
      copy(from, "customers").failed("may be the input", "without --overwrite")
    copy("dbtable=app.customers", "scored").succeeded("rows: 3\n")
    assertEquals(Seq("customers", "scored").map(rowsOf), Seq(3L, 3L))
  }

  test("--check needs no output") {
    job("--url", serve().url, "--input", input, "--check").succeeded("protocol: raw", "latency: ", "first scores:")
    val wrong = serve(request => Reply.scores(request.rows().flatMap(_ => Seq(0f, 0f))))
    job("--url", wrong.url, "--input", input, "--check").failed("replyType=float64")
  }

  test("mistakes about the input get a short message") {
    val output = newPath("out.parquet")
    score(newPath("absent.parquet"), output).failed("absent.parquet")
    score(file("text.parquet", "not parquet at all"), output).failed("text.parquet")
    score(file("in.json", """{"a": 1, "b": 2}"""), output).failed("--features", "are: a, b.")
    score(input, output, "--features", "id, typo").failed("no column 'typo'", "id, name, vector")
    score(input, output, "--features", "name").failed("'name' is string")
    score(input, output, "--output-col", "id").failed("already has a column 'id'")
    score(input, output, "--input-format", "nonesuch").failed("nonesuch")
    score(file("in.json", "{\"a\": 1}\n{\"a\": oops}\n"), output, "--features", "a").failed("{\"a\": oops}")
    assert(!new File(output).exists)
  }

  test("mistakes in the command line exit with 2") {
    val sound = Seq("--url", "http://models/score", "--input", "in.csv", "--output", "out.csv")
    val cases = Seq(
      sound.drop(2) -> "--url is missing",
      sound.take(4) -> "--output is missing",
      sound.take(5) -> "--output needs a value",
      (sound :+ "--featurs=a") -> "no flag --featurs",
      (sound ++ Seq("--features", "a,", "b")) -> "stray word after --features",
      (sound :+ "--input=more.csv") -> "--input is given twice",
      (sound :+ "--input-table=t") -> "either --input or --input-table",
      (sound :+ "--overwrite=false") -> "takes no value",
      (sound :+ "--option=batchSize") -> "KEY=VALUE",
      (sound :+ "--option=batchSise=5") -> "Did you mean 'batchSize'",
      (sound :+ "--feature-type=a=date") -> "NAME=string",
      sound.updated(1, "models/score") -> "must start with http://",
      sound.updated(3, "in.xlsx") -> "--input-format"
    )
    for ((words, message) <- cases) {
      val outcome = job(words: _*)
      outcome.failed(message, "--help")
      assertEquals(outcome.status, 2)
    }
    job("--url", "--help").succeeded("--features A,B,C", "--overwrite")
  }
}
