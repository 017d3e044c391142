package sluice.spark

import org.apache.spark.sql.{DataFrame, Dataset, Encoders}
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions
import org.apache.spark.sql.functions.col

import sluice.{Features, Score, Scorer}
import sluice.internal.plan.SluiceScore
import sluice.internal.stream.PartitionScorer
import sluice.sql.syntax._

/** A preview must not pay for rows that nobody sees. */
class FrameLimitSuite extends FrameSuite {
  private val Rows = 200000L

  private def startsSmall(query: Dataset[_]): Seq[Boolean] = query.queryExecution.optimizedPlan.collect {
    case node: SluiceScore => node.spec.startsSmall
    case node: MapPartitions => node.func.asInstanceOf[PartitionScorer[Any, Any]].startsSmall
  }

  private def typed(scorer: Scorer): DataFrame = table(Rows)
    .selectExpr("string(id) as id", "vector")
    .as(Encoders.product[Features])
    .mapPartitions(scorer.score)(Encoders.product[Score])
    .toDF()

  private val routes = Seq[(String, Scorer => DataFrame)](
    "the plan node" -> (scorer => table(Rows).score(scorer, vector)),
    "mapPartitions" -> (scorer => table(Rows).score(scorer.option("route", "mapPartitions"), vector)),
    "the typed route" -> (scorer => typed(scorer))
  )

  for ((route, score) <- routes) {
    test(s"$route starts small only where a limit may cut it short") {
      spark.experimental.extraOptimizations = Nil
      val found = score(Scorer(serve().url)).where("score is not null")
      for (query <- Seq(found.limit(5), found.coalesce(1).limit(5), found.limit(5).groupBy().max("score")))
        assertEquals(startsSmall(query), Seq(true))
      assertEquals(startsSmall(found.union(found).limit(5)), Seq(true, true))
      val whole = Seq(found.orderBy("score"), found.groupBy("score").count(), found.repartition(3, col("id")))
      for (query <- found +: whole.map(_.limit(5))) assertEquals(startsSmall(query), Seq(false))
    }

    test(s"a preview through $route pays for few rows, after a job has grown the batches") {
      val model = new CountingModel
      val found = score(model.scorer).where("score is not null")
      assertEquals(found.count(), Rows)
      assert(model.largestBatch > 100, model.largestBatch)
      for (preview <- Seq[DataFrame => Any](_.show(5), _.take(5), _.head())) {
        val before = model.rows
        Console.withOut(new java.io.ByteArrayOutputStream)(preview(found))
        assert(model.rows - before < 100, model.rows - before)
      }
    }
  }

  test("a limit that is applied before scoring needs no small start") {
    val scored = table(Rows).score(Scorer(serve().url), vector)
    for (query <- Seq(scored.limit(5000), scored.limit(5000).groupBy().max("score")))
      assertEquals(startsSmall(query), Seq(false))
  }
}
