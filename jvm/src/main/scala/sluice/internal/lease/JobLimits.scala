package sluice.internal.lease

import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.options.{FailureOptions, Settings}
import sluice.internal.options.FlowOptions.{jobConcurrency, jobRequestsPerSecond}

/** Joins the options `jobConcurrency` and `jobRequestsPerSecond` to the plugin, without naming Spark's classes. */
private[sluice] object JobLimits {
  private val keys = Seq(jobConcurrency, jobRequestsPerSecond)

  @volatile private var leaseClient: Option[LeaseClient] = None

  /** The plugin starts and stops this process's client. */
  def install(next: Option[LeaseClient]): Unit = synchronized {
    leaseClient.foreach(_.close())
    leaseClient = next
  }

  def areSet(settings: Settings): Boolean = keys.exists(settings.isSet)

  def check(settings: Settings): Unit =
    if (areSet(settings) && leaseClient.isEmpty) throw new IllegalArgumentException(noPlugin(settings))

  /** None where no job limit is set. */
  def leaseClientFor(settings: Settings): Option[LeaseClient] =
    if (!areSet(settings)) None
    else leaseClient.orElse(throw new SluiceException("configuration", None, noPlugin(settings)))

  /** The service is named by all its hosts, so that executors in different zones share one limit. */
  def claim(settings: Settings): ServiceLimit = ServiceLimit(
    settings.urls.map(url => s"${url.scheme}://${url.authority}").distinct.sorted.mkString(", "),
    Share(
      settings.get(jobConcurrency).fold(Share.Unlimited.slots)(_.toLong),
      settings.get(jobRequestsPerSecond).fold(Share.Unlimited.rate)(Share.rateOf)
    ),
    settings(FailureOptions.requestTimeout).millis
  )

  private def noPlugin(settings: Settings) =
    s"The option ${keys.filter(settings.isSet).head.name} needs Sluice's plugin, which is not running. Start Spark " +
      "with --conf spark.plugins=sluice.SluicePlugin, or limit each executor with concurrency or maxRequestsPerSecond."
}
