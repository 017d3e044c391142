package sluice.internal.options

import java.util.Locale

private[sluice] object RoutingOptions extends KeyGroup("Deployments and fallbacks") {
  val deployment: Key[String] = key("deployment.", Kind.verbatim)(
    "One more deployment that shares the load. Each of its own options is written `deployment.NAME.KEY`, such as " +
      "`deployment.west.url`, `deployment.west.model` or `deployment.west.bearerToken`."
  )
  val fallback: Key[String] = key("fallback.", Kind.verbatim)(
    "A second scorer, for the rows that the first could not answer. It differs from the first in the options that are " +
      "written this way, such as `fallback.model` or `fallback.url`."
  )
  val minConfidence: Key[Double] = key("minConfidence", Kind.ratio)(
    "With `labels` or a boolean, a less certain answer goes to the fallback. Without one, it is the row's error."
  )

  /** An option only of a deployment or a fallback. */
  val url: Key[Vector[ServiceUrl]] =
    new Key("url", new Kind("a URL", text => Some(ServiceUrl.split(text).map(ServiceUrl(_)))), None, "", secret = true)

  /** What `details.deployment` calls the scorer's own URLs. */
  val Primary = "primary"

  private val Nested = """(?is)((?:fallback\.)*)(?:deployment\.([\w-]+)\.)?(.+)""".r

  /** Whose option it is, as a prefix in its one spelling, and the option's own name. */
  def split(name: String): (String, String) = name match {
    case Nested(fallbacks, member, own) =>
      (fallbacks.toLowerCase(Locale.ROOT) + Option(member).fold("")(deployment.name + _ + "."), own)
    case _ => ("", name)
  }

  def isNested(name: String): Boolean = deployment.isSetBy(name) || fallback.isSetBy(name)

  /** Says whose mistake it is. */
  def within[T](prefix: String)(work: => T): T =
    try work
    catch {
      case e: IllegalArgumentException if prefix.nonEmpty => refuse(s"${prefix.stripSuffix(".")}: ${e.getMessage}")
    }
}
