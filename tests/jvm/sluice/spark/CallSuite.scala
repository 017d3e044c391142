package sluice.spark

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.types.StructType

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.Reply

/** A suite with the SQL function `f` of two numbers, and `twin`, an ordinary UDF of the same model. */
abstract class CallSuite extends FrameSuite {
  private val count = new AtomicLong
  protected var scorer: Scorer = _

  override def beforeEach(context: BeforeEach): Unit = {
    val server = serve { request =>
      count.addAndGet(request.rows(2).size.toLong)
      Reply.scores(request.rows(2).map(row => CallSuite.model(row(0), row(1))))
    }
    scorer = Scorer(server.url)
    scorer.register(spark, "f")
    spark.udf.register("twin", CallSuite.twin)
    view("t", "id long, k long, n long", (0L until 100).map(id => Row(id, id % 10, if (id % 7 == 3) null else id % 7)))
    view("u", "id long, v long", (0L until 10).map(v => Row(10 * v, v)))
  }

  // From an RDD, so that Spark knows nothing of the values.
  private def view(name: String, ddl: String, rows: Seq[Row]): Unit =
    spark
      .createDataFrame(spark.sparkContext.parallelize(rows, 2), StructType.fromDDL(ddl))
      .createOrReplaceTempView(name)

  /** Compiling each small query would take most of the time. */
  protected def interpreted[T](body: => T): T =
    withConf("spark.sql.codegen.wholeStage" -> "false", "spark.sql.codegen.factoryMode" -> "NO_CODEGEN")(body)

  /** The rows that reach the server meanwhile. */
  protected def sentBy(action: => Any): Long = {
    val before = count.get
    val _ = action
    count.get - before
  }

  protected def texts(query: DataFrame): Vector[String] = query.collect().map(_.toString).toVector

  /** Gives the rows that were sent. */
  protected def assertLikeTwin(query: String)(implicit at: munit.Location): Long = {
    def result(text: String) =
      Some(texts(spark.sql(text))).map(rows => if (text.contains("ORDER BY")) rows else rows.sorted).get
    val wanted = result(query.replaceAll("""\bf\(""", "twin("))
    sentBy(assertEquals(result(query), wanted, query))
  }
}

object CallSuite {

  /** A null is a value to it, so a row that an outer join makes up has a score of its own. */
  def model(a: Float, b: Float): Float = (if (a.isNaN) -1 else a) + 2 * (if (b.isNaN) -2 else b)

  private val twin = (a: java.lang.Double, b: java.lang.Double) =>
    Option(model(Option(a).fold(Float.NaN)(_.floatValue), Option(b).fold(Float.NaN)(_.floatValue)).toDouble)
}
