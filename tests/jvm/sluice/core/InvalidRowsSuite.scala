package sluice.core

import sluice.{Features, Scorer, SluiceException}
import sluice.testing._

/** Rows that can be seen to be bad without asking the server. */
class InvalidRowsSuite extends EngineSuite {
  private val Marker = -1f
  private val vectors = Map[String, Array[Float]](
    "is null" -> null,
    "is empty" -> Array.empty[Float],
    "has 3 values where 4 are expected" -> Array.fill(3)(Marker),
    "has 8 values where 4 are expected" -> Array.fill(8)(Marker)
  )

  @volatile private var sawBadRow = false

  private def scorer = {
    sawBadRow = false
    val server = serve { request =>
      if (request.body.length % (4 * Model.Width) != 0 || request.rows().exists(_.contains(Marker))) sawBadRow = true
      Model.handler()(request)
    }
    Scorer(server.url).option("batchSize", 10)
  }

  for ((problem, vector) <- vectors; position <- Seq(0, 25, 40)) {
    def rows = Model.rows(40).toVector.patch(position, Seq(Features("odd one", vector)), 0).iterator

    test(s"a vector that $problem, in row $position, is named and never sent") {
      val failure = intercept[SluiceException](scorer.score(rows).toVector)
      assertEquals(failure.kind, "invalid")
      assertContains(failure.getMessage, "'odd one'", problem)
      assert(!sawBadRow)
    }

    test(s"tryScore marks a vector that $problem, in row $position, and scores the rest") {
      val results = scorer.tryScore(rows).toVector
      assertEquals(results.flatMap(_.score), Model.expected(40).map(_.score))
      assertEquals(results(position).id, "odd one")
      assertEquals(results(position).error.map(error => (error.kind, error.status)), Some(("invalid", None)))
      assertContains(results(position).error.get.message, problem)
      assert(!sawBadRow)
    }
  }

  test("the width option overrules the majority") {
    val server = serve()
    val failure = intercept[SluiceException](Scorer(server.url).option("width", 5).score(Model.rows(9)).toVector)
    assertContains(failure.getMessage, "'row-0'", "has 4 values where 5 are expected")
    assertEquals(server.requests, 0)
  }

  test("a null in place of a row is named as such") {
    assertContains(intercept[SluiceException](scorer.score(Iterator(null)).toVector).getMessage, "null Features")
  }
}
