package sluice.spark

import java.nio.file.Files

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

/** `onError=keep` gets a query past a row that the server refuses. */
class FrameKeepSuite extends FrameSuite {
  private def refusingRow7 = Scorer(serve { request =>
    if (request.rows().exists(_.head == 7)) Reply.text(422, "unknown category") else Model.handler()(request)
  }.url)

  onBothRoutes("a bad row's error names keep, which gets past it") { route =>
    val scorer = route(refusingRow7)
    val rows = table(20, partitions = 1)
    assertContains(taskFailure(rows.score(scorer, vector).collect()).getMessage, "id '7'", "set onError=keep")
    val kept = rows.score(scorer.option("onError", "keep"), vector)
    assertScored(kept.where("score_error is null"), (0 until 20).filter(_ != 7))
  }

  test("a stream whose first micro-batch is one bad row goes on") {
    val source = newDirectory()
    val scorer = refusingRow7.option("onError", "keep").option("startupTimeout", "1s")
    val scored = withVector(spark.readStream.schema("id bigint").csv(source.toString)).score(scorer, vector)
    val query = scored.writeStream.format("memory").queryName("bad_first").start()
    try
      for (ids <- Seq(7 to 7, 8 to 12)) {
        val written = Files.write(newDirectory().resolve(s"${ids.head}.csv"), ids.mkString("\n").getBytes)
        Files.move(written, source.resolve(written.getFileName))
        query.processAllAvailable()
      }
    finally query.stop()
    val found = spark.table("bad_first")
    assertEquals(found.where("id = 7 and score is null and score_error.status = 422").count(), 1L)
    assertScored(found.where("id != 7"), 8 to 12)
  }
}
