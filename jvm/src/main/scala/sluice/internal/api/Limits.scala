package sluice.internal.api

import scala.util.control.NonFatal

import org.apache.spark.sql.SparkSession

import sluice.internal.plan.StartSmall

/** Lets the routes that use `mapPartitions` see a query's limit. */
private[api] object Limits {

  /** It only saves requests, so a session that cannot take the rule goes without. */
  def watch(session: SparkSession): Unit =
    try StartSmall.install(session)
    catch { case _: LinkageError | NonFatal(_) => () }

  def watchCurrentSession(): Unit = SparkSession.getActiveSession.orElse(SparkSession.getDefaultSession).foreach(watch)
}
