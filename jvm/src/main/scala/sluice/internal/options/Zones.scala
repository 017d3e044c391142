package sluice.internal.options

import java.net.{InetAddress, NetworkInterface}
import java.util.Collections

import sluice.SluiceException
import sluice.internal.options.FleetOptions._

/** Decides which URLs an executor calls, and which of those only as a fallback. */
private[sluice] object Zones {
  final case class Choice(url: ServiceUrl, fallback: Boolean)

  def check(settings: Settings): Unit = {
    val findsOwnZone = settings.isSet(zone) || settings.isSet(zoneRanges)
    settings.get(zones) match {
      case Some(given) if given.size != settings.urls.size =>
        throw new IllegalArgumentException(
          s"The option zones names ${given.size} zones for ${settings.urls.size} URLs. Give one for each URL, in order."
        )
      case Some(_) if !findsOwnZone =>
        throw new IllegalArgumentException("With zones, an executor must find its own: set zone or zoneRanges.")
      case None if settings(zonePolicy) == "only" =>
        throw new IllegalArgumentException("zonePolicy=only needs the URLs' zones: set zones.")
      case _ =>
    }
  }

  def choose(settings: Settings): Vector[Choice] = choose(settings, sys.env.get, localAddresses)

  def choose(settings: Settings, env: String => Option[String], addresses: => Seq[InetAddress]): Vector[Choice] =
    settings.get(zones).fold(settings.urls.map(Choice(_, fallback = false))) { given =>
      val own = ownZone(settings, env, addresses)
      val all = settings.urls.zip(given).map { case (url, its) => Choice(url, !own.exists(_.equalsIgnoreCase(its))) }
      val near = all.filterNot(_.fallback)
      def refuse(problem: String) = throw new SluiceException("configuration", None, problem)
      if (own.isEmpty)
        refuse(
          "This executor cannot find its zone. Set the variable that zone names, or add its address to zoneRanges."
        )
      else if (settings(zonePolicy) == "prefer") all
      else if (near.nonEmpty) near
      else refuse(s"No URL is in this executor's zone, ${own.mkString}. Add one to zones, or set zonePolicy=prefer.")
    }

  private def ownZone(settings: Settings, env: String => Option[String], addresses: => Seq[InetAddress]) = {
    val named = settings.get(zone).flatMap { value =>
      if (value.startsWith("env:")) env(value.stripPrefix("env:").trim).map(_.trim).filter(_.nonEmpty) else Some(value)
    }
    named.orElse(settings.get(zoneRanges).flatMap { ranges =>
      val own = addresses
      ranges.sortBy(-_.bits).find(range => own.exists(range.contains)).map(_.zone)
    })
  }

  private def localAddresses: Seq[InetAddress] = {
    val found = Vector.newBuilder[InetAddress]
    Collections.list(NetworkInterface.getNetworkInterfaces).forEach { interface =>
      Collections.list(interface.getInetAddresses).forEach(address => { found += address; () })
    }
    found.result()
  }
}
