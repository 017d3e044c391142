package sluice

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Row, SparkSession, SQLContext}
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.sources.{BaseRelation, RelationProvider, TableScan}
import org.apache.spark.sql.types.{StringType, StructField, StructType}

import sluice.internal.api.{PythonRequest, Questions, SqlFunction}
import sluice.internal.call.{CallInput, ExtractCalls}
import sluice.internal.options.refuse

/** `USING sluice`, which defines a function or runs one of its methods. Spark finds the class by this name, and any client can reach it. */
private[sluice] final class DefaultSource extends RelationProvider {
  private val methods = Seq("forget", "submit", "batches", "cancelBatches")

  override def createRelation(context: SQLContext, parameters: Map[String, String]): BaseRelation = {
    // Spark Connect may load the jar anew for each request, but a session's rules know only the calls of their own copy.
    val rules = context.sparkSession.experimental.extraOptimizations.map(_.getClass)
    rules.find(rule => rule.getName == ExtractCalls.getClass.getName && rule != ExtractCalls.getClass) match {
      case Some(installed) if !rules.contains(ExtractCalls.getClass) =>
        val first = installed.getClassLoader.loadClass(getClass.getName).getConstructor().newInstance()
        first.asInstanceOf[RelationProvider].createRelation(context, parameters)
      case _ =>
        val answer =
          parameters
            .get(PythonRequest.Key)
            .map(json => reply(context.sparkSession, new PythonRequest(json)))
            .orElse(methods.find(parameters.contains).map(method => Right(run(context, method, parameters(method)))))
            .getOrElse(Right(define(context, parameters)))
        new OneValue(context, answer)
    }
  }

  /** Gives the answer now, or else the work that finds it. */
  private def reply(session: SparkSession, request: PythonRequest): Either[String, () => String] = request.view match {
    case None => Left(withKind(request.answerIn(session)))
    case Some(view) => Right(() => withKind(request.answerFor(CallInput.of(session.table(view)))))
  }

  /** The client gets a failure's message alone. */
  private def withKind(answer: => String): String =
    try answer
    catch { case failure: SluiceException => throw new RuntimeException(failure.toString) }

  /** Not before the view is read, since Spark may make a relation any number of times. */
  private def run(context: SQLContext, method: String, query: String): () => String = () => {
    context.sparkSession.sessionState.sqlParser.parseQuery(query) // so that no command is run
    Questions.answer(method, CallInput.ofOnlyCall(context.sql(query), method))
  }

  private def define(context: SQLContext, parameters: Map[String, String]): () => String = {
    // The name in `sendAs.NAME` may have to match by its letter case.
    val written = parameters match {
      case spelled: CaseInsensitiveMap[String @unchecked] => spelled.originalMap
      case plain => plain
    }
    val name = parameters.getOrElse("function", refuse("Name the function: OPTIONS (function 'churn', url '...')."))
    val function = SqlFunction.of(name, written.filter(!_._1.equalsIgnoreCase("function")))
    function.register(context.sparkSession)
    () => s"$name: ${function.scorer}"
  }

  /** A value that is known already is also the column's comment, which a client can read without a job. */
  private final class OneValue(val sqlContext: SQLContext, value: Either[String, () => String])
      extends BaseRelation
      with TableScan {
    private val column = StructField("value", StringType)

    override def schema: StructType = StructType(Seq(value.fold(column.withComment, _ => column)))
    override def buildScan(): RDD[Row] = sqlContext.sparkContext.parallelize(Seq(Row(value.fold(identity, _()))), 1)
    override def toString: String = "Sluice"
  }
}
