package sluice.internal.api

import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}

import sluice.Scorer
import sluice.internal.catalyst.PlanRoute
import sluice.internal.frame.{FeatureResolver, FrameSpec, Output, RowRoute, ValueText}
import sluice.internal.host.{Log, Metrics}
import sluice.internal.options.{refuse, FrameOptions}
import sluice.internal.protocol.Protocols
import sluice.internal.stream.SettingsResolver

/** Plans the scoring of a DataFrame, and chooses between Sluice's plan node and `mapPartitions`. */
private[sluice] object FrameRoute {
  private var planNodeLinks: Option[Boolean] = None

  def spec(rows: Dataset[_], scorer: Scorer, features: Vector[String]): FrameSpec = {
    if (rows.getClass.getName.contains(".connect."))
      refuse("Sluice runs inside Spark's executors, which a Spark Connect client cannot reach. Use spark-submit.")
    def hasText = FeatureResolver.hasText(rows, features)
    val general = SettingsResolver.resolve(scorer.urls, scorer.chosen, rows.sparkSession.conf.getAll, hasText)
    val found = FeatureResolver.resolve(rows, features, general)
    val settings = general.copy(defaults = general.defaults ++ Protocols.of(general).defaultsFor(found.map(_.field)))
    FrameSpec(settings, found, Output.resolve(settings, ValueText.zoneOf(rows.sparkSession)))
  }

  /** @param totals
    *   gets the counts too, whichever route is taken
    */
  def score(rows: DataFrame, spec: FrameSpec, outputCol: String, totals: Option[Metrics] = None): DataFrame = {
    checkIsNew(rows, spec, outputCol)
    val scored =
      if (spec.settings(FrameOptions.route) == "auto" && hasPlanNode(rows.sparkSession))
        PlanRoute.score(rows, spec, outputCol, totals)
      else {
        Limits.watch(rows.sparkSession)
        RowRoute.score(rows, spec, outputCol, totals)
      }
    spec.output.finish(scored, outputCol)
  }

  def install(session: SparkSession): Unit = if (hasPlanNode(session)) PlanRoute.install(session)

  private def checkIsNew(rows: DataFrame, spec: FrameSpec, outputCol: String): Unit = {
    if (outputCol == null || outputCol.trim.isEmpty) refuse("The output column needs a name.")
    val caseMatters = rows.sparkSession.conf.get("spark.sql.caseSensitive").toBoolean
    val added = spec.added(outputCol).fieldNames
    rows.columns
      .find(own => added.exists(name => if (caseMatters) name == own else name.equalsIgnoreCase(own)))
      .foreach { taken =>
        refuse(s"The input already has a column '$taken'. Choose another output column, or drop that one.")
      }
  }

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
