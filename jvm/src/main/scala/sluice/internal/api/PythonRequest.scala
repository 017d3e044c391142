package sluice.internal.api

import java.util.{List => JavaList}

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.sql.{Column, DataFrame, SparkSession}
import org.apache.spark.sql.functions.col

import sluice.Scorer
import sluice.internal.call.{CallBuilder, ExtractCalls}
import sluice.internal.frame.{OutputNames, ScoringInput}
import sluice.sql.Scoring

/** What the Python package asks for, as JSON: a scorer's `urls` and `options`, a `method`, and what that takes.
  *
  * Py4J finds the class by its name, and hands over a table and its features as objects. A Connect client sends the
  * JSON to the data source, and names a `view` that calls the scorer on them.
  */
private[sluice] final class PythonRequest(json: String) {
  private val request = new ObjectMapper().readTree(json)

  def scorer: Scorer = ScorerParam.read(request)(_.option(_, _))

  def view: Option[String] = text("view")

  def input(rows: DataFrame, features: JavaList[AnyRef]): ScoringInput =
    FrameRoute.input(rows, scorer, namesOrColumns(features))

  /** Of the methods that need no table. */
  def answerIn(session: SparkSession): String = text("method").get match {
    case "register" =>
      Scoring.register(session, scorer, text("name").orNull)
      ""
    case "define" =>
      val called = scorer
      val builder = new CallBuilder(Scoring.DefaultOutputCol, called.urls, called.chosen, text("outputCol"))
      ExtractCalls.install(session)
      session.sessionState.functionRegistry.createOrReplaceTempFunction(text("name").get, builder, "")
      ""
    case "refuseTaken" =>
      OutputNames.refuseTaken(texts("columns"), texts("added"), session)
      ""
    case method => Questions.answer(method, scorer, session)
  }

  def answerFor(input: ScoringInput): String = Questions.answer(text("method").get, input)

  def score(input: ScoringInput): DataFrame = FrameRoute.score(input, text("outputCol").orNull)

  def call(features: JavaList[AnyRef]): Column =
    Scoring.call(scorer, namesOrColumns(features).map(_.fold(col, identity)): _*)

  private def text(member: String) = Option(request.get(member)).filterNot(_.isNull).map(_.asText)

  private def texts(member: String) = (0 until request.path(member).size).map(request.get(member).get(_).asText)

  private def namesOrColumns(features: JavaList[AnyRef]): Vector[Either[String, Column]] =
    features.toArray.toVector.map {
      case column: Column => Right(column)
      case name => Left(name.toString)
    }
}

private[sluice] object PythonRequest {

  /** The data source's option that holds a request. */
  val Key = "_request"

  /** The `urls` and `options` of a request for this scorer. */
  def describe(scorer: Scorer): String = {
    val described = new ObjectMapper().createObjectNode()
    val (urls, options) = (described.putArray("urls"), described.putObject("options"))
    for (url <- scorer.urls) urls.add(url)
    for ((key, value) <- scorer.chosen.toSeq.sorted) options.put(key, value)
    described.toString
  }
}
