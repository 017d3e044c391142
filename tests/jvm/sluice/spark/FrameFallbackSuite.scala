package sluice.spark

import org.apache.commons.io.IOUtils
import org.apache.spark.sql.{DataFrame, Dataset}

import sluice.Scorer
import sluice.sql.Scoring
import sluice.testing.Model

class FrameFallbackSuite extends FrameSuite {

  /** Loads Sluice anew, as on a Spark that lacks one class. */
  private final class SparkWithout(missing: String) extends ClassLoader(classOf[Scorer].getClassLoader) {
    override def loadClass(name: String, resolve: Boolean): Class[_] =
      if (name == missing) throw new ClassNotFoundException(name)
      else if (!name.startsWith("sluice.")) super.loadClass(name, resolve)
      else
        Option[Class[_]](findLoadedClass(name)).getOrElse {
          val bytes = IOUtils.toByteArray(getParent.getResource(name.replace('.', '/') + ".class"))
          defineClass(name, bytes, 0, bytes.length)
        }

    def score(rows: DataFrame, url: String, features: Seq[String] = Seq("vector")): DataFrame = {
      val text = classOf[String]
      val scorerClass: Class[_] = loadClass(classOf[Scorer].getName)
      val scorer = scorerClass.getMethod("apply", text, classOf[Array[String]]).invoke(null, url, Array.empty[String])
      loadClass(Scoring.getClass.getName.stripSuffix("$"))
        .getMethod("score", classOf[Dataset[_]], scorerClass, classOf[java.util.List[_]], text)
        .invoke(null, rows, scorer, java.util.Arrays.asList(features: _*), "score")
        .asInstanceOf[DataFrame]
    }
  }

  private def warnings(body: => Unit): Seq[String] = Warnings.during { text =>
    body
    text.toString.split('\n').toSeq.filter(_.contains("internals differ"))
  }

  for (missing <- Seq("execution.UnaryExecNode", "catalyst.expressions.codegen.UnsafeArrayWriter"))
    test(s"a Spark without $missing gets mapPartitions and one warning") {
      val loader = new SparkWithout(s"org.apache.spark.sql.$missing")
      val strategies = spark.experimental.extraStrategies
      val logged = warnings {
        for (_ <- 1 to 2) assertContains(loader.score(table(1), serve().url).queryExecution.toString, "MapPartitions")
      }
      assertEquals(logged.size, 1)
      assertContains(logged.head, missing.split('.').last)
      assertEquals(spark.experimental.extraStrategies, strategies)
    }

  test("a Spark whose file scans differ is read by rows") {
    val path = newDirectory().resolve("table").toString
    spark.range(100).selectExpr("float(id) as a", "float(id % 7) as b").write.parquet(path)
    val (rows, url) = (spark.read.parquet(path), serve(Model.handler(2)).url)
    def texts(query: DataFrame) = query.collect().map(_.toString).toVector.sorted
    val wanted = texts(Scoring.score(rows, Scorer(url), java.util.Arrays.asList("a", "b"), "score"))
    val strategies = spark.experimental.extraStrategies
    try
      withConf("spark.sql.codegen.maxFields" -> "1") {
        val scored =
          new SparkWithout("org.apache.spark.sql.execution.FileSourceScanExec").score(rows, url, Seq("a", "b"))
        assertContains(scored.queryExecution.executedPlan.toString, "SluiceScore")
        assert(!scored.queryExecution.toRdd.toDebugString.contains("ColumnarSource.scala"))
        assertEquals(texts(scored), wanted)
      }
    finally spark.experimental.extraStrategies = strategies
  }
}
