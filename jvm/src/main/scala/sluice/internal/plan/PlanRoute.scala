package sluice.internal.plan

import java.lang.reflect.Modifier

import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.catalyst.expressions.Alias
import org.apache.spark.sql.catalyst.plans.logical.Project
import org.apache.spark.sql.functions.col

import sluice.internal.frame.{Feature, FrameSpec, Output, Route, RowForm, ScoringInput}
import sluice.internal.rows.InternalRowForm
import sluice.internal.stream.SettingsResolver

/** Scores with Sluice's own plan node. */
private[sluice] object PlanRoute extends Route {
  def rowForm(input: ScoringInput): RowForm[_] = new InternalRowForm(input.featureRows.schema, input.spec)

  def score(input: ScoringInput, outputCol: String): DataFrame = {
    // Inside foreachBatch the rows belong to a copy of the session, while a join with them may belong to the original.
    (Seq(input.rows.sparkSession) ++ SparkSession.getActiveSession ++ SparkSession.getDefaultSession).foreach(install)
    build(input, outputCol)
  }

  def install(session: SparkSession): Unit = {
    val hooks = session.experimental
    hooks.synchronized {
      if (!hooks.extraStrategies.contains(PlanSluiceScore)) hooks.extraStrategies :+= PlanSluiceScore
      if (!hooks.extraOptimizations.contains(OptimizeScore)) hooks.extraOptimizations :+= OptimizeScore
    }
    StartSmall.install(session)
  }

  /** Plans a small query without running it, and throws a `LinkageError` if this Spark lacks what that needs. */
  def probe(session: SparkSession): Unit = {
    for (node <- Seq(classOf[SluiceScore], classOf[SluiceScoreExec]); method <- node.getMethods)
      if (Modifier.isAbstract(method.getModifiers)) throw new AbstractMethodError(method.toString)

    // In a session of its own, so that a rule which fails here is left in none of the user's.
    val rows = session.newSession().range(2).toDF()
    val options = Map("onError" -> "keep", "protocol" -> "json", "outputType" -> "a map<string,float>")
    val settings = SettingsResolver.resolve(Vector("http://localhost/"), options, Map.empty)
    val spec = FrameSpec(settings, Vector(Feature.of("id", rows.schema.head.dataType, "id")), Output.resolve(settings))
    val query = build(ScoringInput(rows, Vector(col("id")), spec, this), "score").where(col("id") > 0).limit(1)
    install(rows.sparkSession)
    query.queryExecution.sparkPlan.collect { case node: SluiceScoreExec => node }.foreach(_.checkLinkage())
  }

  private def build(scoring: ScoringInput, outputCol: String): DataFrame = {
    val ScoringInput(rows, columns, spec, _) = scoring
    val widened = rows.select(col("*") +: columns: _*)
    val selection = widened.queryExecution.analyzed.asInstanceOf[Project]
    val (own, features) = selection.projectList.splitAt(rows.columns.length)
    val ownIds = own.map(_.exprId).toSet
    val input = selection.copy(projectList = own ++ features.filterNot(feature => ownIds(feature.exprId)))
    val added = spec.added(outputCol)
    val produced = SluiceScore.newOutput(added)
    val node = SluiceScore(features.map(_.toAttribute), condition = None, produced, dropped = Nil, spec, input)
    // In a self-join Spark gives an alias a new identity, which it cannot do for the output of a node it does not know.
    val named = produced.zip(added).map { case (attribute, field) => Alias(attribute, field.name)() }
    Shim.frame(rows.sparkSession, Project(own.map(_.toAttribute) ++ named, node))
  }
}
