package sluice.internal.api

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.FunctionRegistryBase
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo}

import sluice.Scorer
import sluice.internal.call.{CallBuilder, ExtractCalls, TableFunction}
import sluice.internal.options.{refuse, ServiceUrl}
import sluice.sql.Scoring

/** A scorer under a name, as a scalar function and as a table function. */
private[sluice] final class SqlFunction(val name: String, val scorer: Scorer) {
  if (name == null || !name.matches("(?U)\\w+"))
    refuse(s"'$name' is no name for a function. Use letters, digits and underscores.")

  val scalar: CallBuilder = new CallBuilder(name, scorer.urls, scorer.chosen)
  val table: TableFunction = new TableFunction(scalar, Scoring.DefaultOutputCol)

  def register(session: SparkSession): Unit = {
    FrameRoute.refuseConnectClient(session)
    ExtractCalls.install(session)
    val info = SqlFunction.info(name, scorer.toString)
    SqlFunction.add(session.sessionState.functionRegistry, name, info, scalar)
    SqlFunction.add(session.sessionState.tableFunctionRegistry, name, info, table)
  }
}

private[sluice] object SqlFunction {

  /** From `url`, which may list several between commas, and options. Others can read SQL and the configuration. */
  def of(name: String, values: Map[String, String]): SqlFunction = {
    val (url, options) = values.partition(_._1.equalsIgnoreCase("url"))
    val urls = ServiceUrl.split(url.values.headOption.getOrElse(refuse(s"The function $name needs a url.")))
    new SqlFunction(name, Scorer.inPublic(urls, options.toSeq))
  }

  def info(name: String, scorer: String): ExpressionInfo = {
    val usage = s"_FUNC_(feature, ..., name => feature, ...) - Calls $scorer. As a table function: " +
      "_FUNC_(TABLE(rows), 'feature', ..., outputCol => 'score')."
    new ExpressionInfo(classOf[Scorer].getName, null, name, usage, "", "", "", "", "", "", "")
  }

  /** The registry qualifies a temporary function's name in a way that changes with Spark's version. */
  private def add[T](
      registry: FunctionRegistryBase[T],
      name: String,
      info: ExpressionInfo,
      builder: Seq[Expression] => T
  ) = {
    registry.createOrReplaceTempFunction(name, builder, "")
    registry
      .listFunction()
      .filter(id => id.funcName.equalsIgnoreCase(name) && registry.lookupFunctionBuilder(id).contains(builder))
      .foreach { id =>
        registry.dropFunction(id) // or Spark warns that it is replaced
        registry.registerFunction(id, info, builder)
      }
  }
}
