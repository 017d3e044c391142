package sluice.core

import java.util.concurrent.atomic.AtomicInteger

import sluice.Scorer
import sluice.testing._

/** A reply that leaves its rows in doubt is settled by smaller requests, even if it is the task's first. */
class PlacementSuite extends EngineSuite {
  private val requests = new AtomicInteger

  /** `results` gets each row's number. */
  private def scorer(outputName: String)(results: Vector[Int] => Seq[String]) = {
    requests.set(0)
    val server = serve { request =>
      requests.incrementAndGet()
      val rows = """\[(\d+)""".r.findAllMatchIn(request.text).map(_.group(1).toInt).toVector
      Reply.json(results(rows).mkString("""{"results":[""", ",", "]}"))
    }
    Scorer(server.url).option("protocol", "json").option("replyPath", "results").option("outputName", outputName)
  }

  private def scores(scorer: Scorer, rows: Int) = scorer.score(Model.rows(rows)).map(_.score).toVector

  private def reversing =
    scorer("s")(_.zipWithIndex.reverse.map { case (row, index) => s"""{"index":$index,"s":${row / 2.0}}""" })

  test("three results in reverse go to their rows") {
    assertEquals(scores(reversing.option("batchSize", 3), 3), Vector(0f, 0.5f, 1f))
  }

  test("doubt about small replies does not keep batches small") {
    val scorer = reversing
    assertEquals(scores(scorer.option("batchSize", 8), 16), Vector.tabulate(16)(_ / 2f))
    requests.set(0)
    assertEquals(scores(scorer.option("batchSize", 100), 200), Vector.tabulate(200)(_ / 2f))
    assertEquals(requests.get, 2)
  }

  test("an index that is a class moves no score, and can be the score") {
    def classifier(outputName: String) =
      scorer(outputName)(_.map(row => Seq("""{"index":1,"p":0.9}""", """{"index":0,"p":0.2}""")(row)))
        .option("batchSize", 2)
    assertEquals(scores(classifier("p"), 2), Vector(0.9f, 0.2f))
    assertEquals(scores(classifier("index"), 2), Vector(1f, 0f))
  }
}
