package sluice.internal.options

import sluice.internal.{Host, JobLimits}

/** A scorer's options merged with the Spark configuration and validated. Made on the driver, read on executors. */
@SerialVersionUID(1L)
private[sluice] final case class Settings(urls: Vector[ServiceUrl], values: Map[String, String]) {
  def get[T](key: Key[T]): Option[T] = values.get(key.name).orElse(key.default).map(key.parse)

  /** For options that have a default. */
  def apply[T](key: Key[T]): T = get(key).get

  def isSet(key: Key[Any]): Boolean = values.contains(key.name)

  /** A family's members, by the part of their name after the dot. */
  def family[T](key: Key[T]): Vector[(String, T)] = values.toVector.sorted.collect {
    case (name, value) if name.startsWith(key.name) => name.drop(key.name.length) -> key.parse(value)
  }

  def keepsFailedRows: Boolean = apply(FailureOptions.onError) == "keep"

  override def toString: String = (urls.map(_.display) ++ Options.shown(values)).mkString(", ")
}

private[sluice] object Settings {
  private val Prefix = "spark.sluice."

  def resolve(urls: Vector[String], chosen: Map[String, String]): Settings =
    resolve(urls, chosen, Host.current.configuration)

  def resolve(urls: Vector[String], chosen: Map[String, String], configuration: Map[String, String]): Settings = {
    val configured = configuration.collect {
      case (name, value) if name.regionMatches(true, 0, Prefix, 0, Prefix.length) =>
        try SecurityOptions.checkedInPublic(name.drop(Prefix.length), value)
        catch { case e: IllegalArgumentException => throw new IllegalArgumentException(s"$name: ${e.getMessage}") }
    }
    val settings = Settings(urls.map(ServiceUrl(_)), configured ++ chosen)
    Zones.check(settings)
    SecurityOptions.check(settings)
    ProtocolOptions.check(settings, chosen.keySet)
    JobLimits.check(settings)
    settings
  }
}
