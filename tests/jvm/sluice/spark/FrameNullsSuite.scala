package sluice.spark

import org.apache.spark.sql.{DataFrame, Row}

import sluice.Scorer
import sluice.sql.Scoring
import sluice.sql.syntax._
import sluice.testing.Reply

/** The option `onNull`. */
class FrameNullsSuite extends FrameSuite {
  private def skipping(scorer: Scorer) = scorer.option("onNull", "skip")
  private def scores(scored: DataFrame) = scored.select("score").collect().toSeq.map(row => Option(row.get(0)))
  private def pairs = frame("a float, b float", Row(1f, 2f), Row(null, 2f), Row(1f, null), Row(3f, 4f))

  onBothRoutes("skipped rows are not sent, and are no failures however many they are") { route =>
    val model = new CountingModel
    val rows = table(3000, partitions = 1).selectExpr("id", "if(id % 3 = 1 and id > 100, vector, null) as vector")
    val found = rows.score(skipping(route(model.scorer)).option("onError", "keep"), vector).collect().toSeq
    val wanted = (0L until 3000L).map(id => if (id % 3 == 1 && id > 100) Some(expected(id)) else None)
    assertEquals(found.map(row => Option(row.get(2))), wanted)
    assert(found.forall(_.isNullAt(3)))
    assertEquals(model.rows, wanted.flatten.size.toLong)
  }

  onBothRoutes("any null feature skips its row, which by default is sent") { route =>
    val model = new CountingModel(2)
    val scored = pairs.score(skipping(route(model.scorer)), Seq("a", "b"))
    assertEquals(scores(scored), Seq(Some(5.0), None, None, Some(11.0)))
    assertEquals(model.rows, 2L)
    assertEquals(scores(pairs.score(route(model.scorer), Seq("a", "b"))).flatten.size, 4)
    assertEquals(model.rows, 6L)
  }

  test("a null in a required column stays a bad row") {
    val scorer = skipping(new CountingModel(2).scorer).option("required", "b").option("onError", "keep")
    val kinds = pairs.score(scorer, Seq("a", "b")).select("score_error.kind").collect().toSeq
    assertEquals(kinds, Seq(Row(null), Row(null), Row("invalid"), Row(null)))
  }

  onBothRoutes("a skipped row's struct is null itself") { route =>
    val scorer = skipping(route(Scorer(serve(_ => Reply.json("""[{"p": 0.5}]""")).url)))
      .options(Map("protocol" -> "json", "outputType" -> "struct<p:double>"))
    assertEquals(scores(frame("a int", Row(null), Row(1)).score(scorer, Seq("a"))), Seq(None, Some(Row(0.5))))
  }

  test("a null text is not sent to be embedded") {
    val server = serve()
    val scorer = skipping(Scorer(server.urlOf("/v1/embeddings"))).option("model", "m")
    assertEquals(scores(frame("text string", Row(null)).score(scorer, Seq("text"))), Seq(None))
    assertEquals(server.requests, 0)
  }

  test("check tries rows that are sent") {
    val model = new CountingModel
    val rows = table(20, partitions = 1).selectExpr("if(id < 10, null, vector) as vector")
    def report(input: DataFrame) = Scoring.checkReport(input, skipping(model.scorer), java.util.Arrays.asList("vector"))
    assertContains(report(rows), expected(10).toString)
    assertRefused("no rows without a null feature")(report(rows.limit(10)))
  }
}
