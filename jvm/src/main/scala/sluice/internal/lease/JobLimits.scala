package sluice.internal.lease

import scala.concurrent.duration._

import sluice.internal.host.Host
import sluice.internal.options.{AwsOptions, FailureOptions, PriceOptions, RoutingOptions, SecurityOptions, Settings}
import sluice.internal.options.FlowOptions._
import sluice.internal.protocol.ProtocolOptions

/** Joins the options that hold for a whole application to its driver, without naming Spark's classes. */
private[sluice] object JobLimits {
  private val budgets = Seq(budgetRequests, budgetTokens, budgetCost)
  private val keys = Seq(jobConcurrency, jobRequestsPerSecond, jobTokensPerMinute) ++ budgets

  private var installed = Option.empty[LeaseClient]

  // Made on first use, and for one application.
  private var own = Option.empty[(Option[AnyRef], LeaseClient)]

  /** The plugin starts and stops this process's client. */
  def install(next: Option[LeaseClient]): Unit = synchronized {
    (installed ++ own.map(_._2)).foreach(_.close())
    installed = next
    own = None
  }

  def areSet(settings: Settings): Boolean = keys.exists(settings.isSet)

  def without(settings: Settings): Settings = settings.copy(values = settings.values -- keys.map(_.name))

  /** None where no job limit is set. The driver must call it before any executor does. */
  def leaseClientFor(settings: Settings): Option[LeaseClient] =
    if (areSet(settings)) Some(synchronized(installed.getOrElse(ownClient()))) else None

  /** The service is named by all its hosts, so that executors in different zones share one limit. */
  def claim(settings: Settings): ServiceLimit = ServiceLimit(
    settings.urls.map(url => if (url.isColumn) rowsHosts(settings) else url.origin).distinct.sorted.mkString(", ") +
      Some(settings.deployment).filter(_.nonEmpty).fold("")(name => s" ($name)"),
    Share(
      settings.get(jobConcurrency).fold(Share.Unlimited.slots)(_.toLong),
      settings.get(jobRequestsPerSecond).fold(Share.Unlimited.rate)(Share.rateOf)
    ),
    settings(FailureOptions.requestTimeout).millis,
    settings.get(jobTokensPerMinute).map(_ / 60)
  )

  /** A scorer is a value, so those that send the same requests share a budget. The engine may outlive an application. */
  def budget(settings: Settings): Option[BudgetLimit] =
    if (!budgets.exists(settings.isSet)) None
    else {
      val defining = ProtocolOptions.keys ++ SecurityOptions.keys ++ AwsOptions.keys ++ PriceOptions.keys ++ budgets ++
        Seq(RoutingOptions.deployment, RoutingOptions.fallback)
      val options = settings.values.filter { case (name, _) => defining.exists(_.isSetBy(name)) }
      def ownId =
        Settings.scorerId(settings.urls.map(_.text) ++ Host.current.configuration.get("spark.app.id"), options)
      val id = if (settings.budgetId.nonEmpty) settings.budgetId else ownId
      Some(BudgetLimit(id, settings.get(budgetRequests), settings.get(budgetTokens), settings.get(budgetCost)))
    }

  private def rowsHosts(settings: Settings): String =
    settings.get(SecurityOptions.allowHosts).toSeq.flatten.distinct.sorted.mkString("the rows' URLs at ", ", ", "")

  private def ownClient(): LeaseClient = {
    val application = if (Host.current eq Host.Plain) None else SparkLeases.application
    if (!own.exists(_._1 == application)) {
      install(None)
      val client =
        if (application.isDefined) SparkLeases.connect() else new LeaseClient("driver", new LeaseCoordinator().renew)
      own = Some(application -> client)
    }
    own.get._2
  }
}
