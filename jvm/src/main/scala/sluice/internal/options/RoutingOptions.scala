package sluice.internal.options

import java.util.Locale

private[sluice] object RoutingOptions extends KeyGroup("Deployments and fallbacks") {
  val deployment: Key[String] = key("deployment.", Kind.verbatim)(
    "Adds a deployment, which is one more copy of the model that shares the load. Choose a NAME for it, and write " +
      "each of its own options as `deployment.NAME.KEY`, such as `deployment.west.url`, `deployment.west.model` or " +
      "`deployment.west.bearerToken`."
  )
  val fallback: Key[String] = key("fallback.", Kind.verbatim)(
    "Adds a second scorer for the rows that the first could not answer. Write each option in which it differs from " +
      "the first with `fallback.` in front, such as `fallback.model` or `fallback.url`."
  )
  val minConfidence: Key[Double] = key("minConfidence", Kind.ratio)(
    "The lowest confidence that Sluice accepts for an answer, such as `0.9`. A row whose answer is less certain goes " +
      "to the fallback, or gets an error if there is no fallback. It needs `labels` or `outputType=boolean`."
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
