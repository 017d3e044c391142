package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import scala.util.Random

import org.apache.spark.ShuffleDependency
import org.apache.spark.ShuffleLoss.lose
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.functions.{col, when}

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply}

/** Loses a shuffle's files at a chosen moment, as a dead executor does at any. */
class RerunSuite extends CacheSuite {
  private val Rows = 1600
  private val all = (0L until Rows.toLong).toVector

  override def munitTestTransforms: List[TestTransform] = super.munitTestTransforms :+ new TestTransform(
    "fixed plans",
    test => test.withBody(() => withConf("spark.sql.adaptive.enabled" -> "false")(test.body()))
  )

  /** Each time that it is computed, a partition has another order and other noise. */
  private def unsteady: DataFrame = {
    val session = spark
    import session.implicits._
    val ids = spark.range(0, Rows.toLong, 1, 8).mapPartitions { own =>
      Random.shuffle(own.toVector).iterator.map(id => (id.longValue, Random.nextLong()))
    }
    ids.toDF("id", "noise").selectExpr("id", "noise", "array(float(id), 1F, 2F, 3F) AS vector")
  }

  private def scoreOf(id: Long) = Model.score(Array(id.toFloat, 1, 2, 3)).toDouble

  /** Its scores are the usual ones plus a fraction, which is another in each request. */
  private def wavering: Scorer = {
    val requests = new AtomicInteger
    Scorer(serve { request =>
      val fraction = requests.incrementAndGet() % 251 / 256f
      Reply.scores(Model.scores(request).map(_ + fraction))
    }.url)
  }

  private def shuffles(rows: RDD[_]): Seq[ShuffleDependency[_, _, _]] = rows.dependencies.flatMap {
    case shuffle: ShuffleDependency[_, _, _] => shuffle +: shuffles(shuffle.rdd)
    case narrow => shuffles(narrow.rdd)
  }

  /** The ids and scores. After the first partition, half of the last shuffle is lost, and all of those before it. */
  private def withLoss(rows: RDD[InternalRow]): Vector[(Long, Option[Double])] = {
    val pairs = rows.map(row => row.getLong(0) -> (if (row.isNullAt(1)) None else Some(row.getDouble(1))))
    def read(partitions: Seq[Int]) =
      spark.sparkContext
        .runJob(pairs, (own: Iterator[(Long, Option[Double])]) => own.toVector, partitions)
        .toVector
        .flatten
    val first = read(Seq(0))
    lose(shuffles(rows).head, _ % 2 == 0)
    shuffles(rows).tail.foreach(lose(_, _ => true))
    first ++ read(1 until rows.getNumPartitions)
  }

  private def withLoss(query: DataFrame): Vector[(Long, Option[Double])] = withLoss(query.queryExecution.toRdd)

  test("with cache or dedupe, rows that are null or fail their condition come out once") {
    for (keyed <- Seq(scorer, Scorer(server.url).option("dedupe", true)).map(_.option("onNull", "skip"))) {
      val feature = when(col("id") % 4 =!= 1, col("vector"))
      val query = unsteady.select(col("id"), when(col("id") % 4 =!= 3, keyed(feature)), col("noise"))
      assertEquals(withLoss(query).sortBy(_._1), all.map(id => id -> Some(scoreOf(id)).filter(_ => id % 2 == 0)))
    }
  }

  test("with dedupe, each row comes out once though its score is another the second time") {
    val found = withLoss(unsteady.score(wavering.option("dedupe", true), vector).select("id", "score"))
    assertEquals(found.map { case (id, score) => id -> score.get.floor }.sorted, all.map(id => id -> scoreOf(id)))
  }

  test("a sort's input has each row once though its score is another the second time") {
    val sorted = unsteady.score(wavering, vector).select("id", "score").orderBy("score")
    val input = nodes(sorted).collectFirst {
      case exchange: ShuffleExchangeExec if exchange.outputPartitioning.isInstanceOf[RangePartitioning] =>
        exchange.child
    }
    val found = withLoss(input.get.execute())
    assertEquals(found.map { case (id, score) => id -> score.get.floor }.sorted, all.map(id => id -> scoreOf(id)))
  }

  test("a sort that is partly read goes on with the same scores, and fails with others") {
    def sortedBy(model: Scorer) = withLoss(unsteady.score(model, vector).select("id", "score").orderBy("score"))
    val wanted = all.map(id => id -> scoreOf(id))
    assertEquals(sortedBy(Scorer(server.url)).map { case (id, score) => id -> score.get }, wanted)
    assertContains(taskFailure(sortedBy(wavering)).getMessage, "other values to sort by", "set cache")
    assertEquals(sortedBy(wavering.option("cache", folder)).map { case (id, score) => id -> score.get.floor }, wanted)
  }

  test("a feature that another model gives anew fails the query, unless that model has a cache") {
    def chained(first: Scorer) = withLoss(
      unsteady
        .score(first, vector, "first")
        .selectExpr("id", "array(float(first), 0F, 0F, 0F) AS vector")
        .score(Scorer(server.url).option("dedupe", true), vector)
        .select("id", "score")
    )
    assertContains(taskFailure(chained(wavering)).getMessage, "other features or conditions", "set cache")
    assertEquals(chained(wavering.option("cache", folder)).map(_._1).sorted, all)
  }
}
