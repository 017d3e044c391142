package sluice.internal.api

import org.apache.spark.sql.{Column, DataFrame, Dataset, SparkSession}
import org.apache.spark.sql.functions.col

import sluice.Scorer
import sluice.internal.call.ExtractCalls
import sluice.internal.frame.{FeatureResolver, OutputNames, RowRoute, ScoringInput}
import sluice.internal.host.Log
import sluice.internal.options.{refuse, CacheOptions, FrameOptions}
import sluice.internal.plan.PlanRoute
import sluice.internal.stream.Substitutes

/** Plans the scoring of a DataFrame, and chooses between Sluice's plan node and `mapPartitions`. */
private[sluice] object FrameRoute {
  private val RowRouteName = "the route mapPartitions"
  private val RowRouteCure = "Leave route out, on a Spark that has Apache's internals."

  private var planNodeLinks: Option[Boolean] = None

  def input(rows: Dataset[_], scorer: Scorer, features: Vector[Either[String, Column]]): ScoringInput = {
    refuseConnectClient(rows)
    val columns = features.map(_.fold(name => name -> col(name), column => column.toString -> column))
    val table = rows.toDF()
    val found = FeatureResolver.inTable(table, columns)
    val (spec, order) = FeatureResolver.spec(scorer.urls, scorer.chosen, found, rows.sparkSession)
    val usesNode = spec.settings(FrameOptions.route) == "auto" && hasPlanNode(rows.sparkSession)
    if (!usesNode) Substitutes.refuseOn(RowRouteName, RowRouteCure, spec.settings)
    ScoringInput(table, order.map(i => found(i).read(columns(i)._2)), spec, if (usesNode) PlanRoute else RowRoute)
  }

  def refuseConnectClient(sessionOrDataset: AnyRef): Unit =
    if (sessionOrDataset.getClass.getName.contains(".connect."))
      refuse(
        "Sluice's Scala API runs on Spark's driver. From a Connect client, add the jar with addArtifact, define a " +
          "function with CREATE TEMPORARY VIEW ... USING sluice, and use call_function."
      )

  def score(input: ScoringInput, outputCol: String): DataFrame = {
    val ScoringInput(rows, _, spec, route) = input
    OutputNames.refuseBlank(outputCol)
    OutputNames.refuseTaken(rows.columns.toSeq, spec.added(outputCol).map(_.name), rows.sparkSession)
    if (rows.isStreaming) CacheOptions.refuseBatchesOnStream(spec.settings)
    if (route == RowRoute) {
      CacheOptions.refuseOn(RowRouteName, RowRouteCure, spec.settings)
      Limits.watch(rows.sparkSession)
    }
    spec.output.finish(route.score(input, outputCol), outputCol)
  }

  def install(session: SparkSession): Unit = if (hasPlanNode(session)) ExtractCalls.install(session)

  private def hasPlanNode(session: SparkSession): Boolean = synchronized {
    if (planNodeLinks.isEmpty) planNodeLinks = Some(probe(session))
    planNodeLinks.get
  }

  private def probe(session: SparkSession): Boolean =
    try {
      PlanRoute.probe(session)
      true
    } catch {
      case missing: LinkageError =>
        Log.warn(
          s"This Spark's internals differ from Apache Spark's ($missing). Scoring with the slower mapPartitions."
        )
        false
    }
}
