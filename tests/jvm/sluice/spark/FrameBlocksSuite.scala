package sluice.spark

import java.util.concurrent.{Semaphore, TimeUnit}

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.{col, when}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

/** Streams that are fast enough for a block of rows to be many requests, and so to come back in parts. */
class FrameBlocksSuite extends FrameSuite {
  import FrameBlocksSuite._

  /** It answers a late row only once the task has emitted the row before it. */
  private def scorer: Scorer = {
    emitted.foreach(_.drainPermits())
    val server = serve { request =>
      val id = request.rows().head(0).toLong
      if (isLate(id) && !emittedBefore(id).tryAcquire(20, TimeUnit.SECONDS))
        Reply.text(402, "The row before was held back.")
      else if (isBad(id)) Reply.text(422, "no")
      else Reply.scores(Model.scores(request))
    }
    Scorer(server.url).options(Map("batchSize" -> "1", "concurrency" -> "8"))
  }

  private def watched(scored: DataFrame): Seq[Row] =
    scored.rdd.map { row => onEmitted(row.getLong(0)); row }.collect().toSeq

  onBothRoutes("each row has its own score, error and details") { onRoute =>
    val keeping = onRoute(scorer).options(Map("onError" -> "keep", "onNull" -> "skip", "details" -> "true"))
    val rows = table(Rows, 1).selectExpr("id", "IF(id % 50 = 3, NULL, vector) AS vector")
    val found = watched(rows.score(keeping, vector).select("id", "score", "score_error.status", "score_details.status"))
    val wanted = (0L until Rows).map { id =>
      if (id % 50 == 3) Row(id, null, null, null)
      else if (isBad(id)) Row(id, null, 422, 422)
      else Row(id, expected(id), null, 200)
    }
    assert(found == wanted, found.diff(wanted).take(3))
  }

  test("rows that a condition leaves out keep their places") {
    // The bad rows are among them.
    val isSent = col("id") % 5 =!= 2
    val found = watched(table(Rows, 1).select(col("id"), when(isSent, scorer(col("vector")))))
    assert(found == (0L until Rows).map(id => Row(id, if (id % 5 == 2) null else expected(id))))
  }

  test("an iterator's ids stay with their scores") {
    val rows = Iterator.range(0, Rows.toInt).map(id => Model.row(id.toLong))
    for ((result, id) <- scorer.tryScore(rows).zipWithIndex) {
      onEmitted(id.toLong)
      assertEquals(result.id, Model.row(id.toLong).id)
      assertEquals(result.score.map(_.toDouble), Some(expected(id.toLong)).filter(_ => !isBad(id.toLong)))
    }
  }
}

private object FrameBlocksSuite {
  val Rows = 4000L

  /** One for each late row, since several may wait at once. */
  val emitted: Vector[Semaphore] = Vector.fill(Rows.toInt / 1000 + 1)(new Semaphore(0))
  def emittedBefore(id: Long): Semaphore = emitted(id.toInt / 1000)

  def isLate(id: Long): Boolean = id > 0 && id % 1000 == 0
  def isBad(id: Long): Boolean = id % 100 == 7

  def onEmitted(id: Long): Unit = if (isLate(id + 1)) emittedBefore(id + 1).release()
}
