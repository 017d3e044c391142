package sluice.internal.options

import java.nio.charset.StandardCharsets.UTF_8
import java.security.MessageDigest

import sluice.internal.host.Reporting

/** A scorer's options merged with the Spark configuration and validated. Made on the driver, read on executors.
  *
  * @param defaults
  *   the protocol's own, which replace those that the options declare
  * @param jarWasAdded
  *   see `Host.jarWasAdded`
  * @param scorerId
  *   see [[Settings.scorerId]]
  * @param deployment
  *   names one that the scorer has beside its own URLs, or a fallback
  * @param budgetId
  *   that of the whole scorer, where it has several deployments or steps
  */
@SerialVersionUID(1L)
private[sluice] final case class Settings(
    urls: Vector[ServiceUrl],
    values: Map[String, String],
    defaults: Map[String, String] = Map.empty,
    jarWasAdded: Boolean = false,
    scorerId: String = "",
    deployment: String = "",
    budgetId: String = ""
) {
  def get[T](key: Key[T]): Option[T] =
    values.get(key.name).orElse(defaults.get(key.name)).orElse(key.default).map(key.parse)

  /** For options that have a default. */
  def apply[T](key: Key[T]): T = get(key).get

  def isSet(key: Key[Any]): Boolean = values.contains(key.name)

  /** Refuses `option` without the `others`. */
  def require(option: Key[Any], others: Key[Any]*): Unit =
    for (name <- values.keys.find(option.isSetBy); missing <- others.find(!isSet(_)))
      refuse(s"The option $name needs ${missing.name}. Set that too.")

  /** A family's members, by the part of their name after the dot. */
  def family[T](key: Key[T]): Vector[(String, T)] = values.toVector.sorted.collect {
    case (name, value) if name.startsWith(key.name) => name.drop(key.name.length) -> key.parse(value)
  }

  def keepsFailedRows: Boolean = apply(FailureOptions.onError) == "keep"

  def skipsNulls: Boolean = apply(FailureOptions.onNull) == "skip"

  def reporting: Reporting =
    Reporting(scorerId, urls.headOption.map(_.display).filter(_ => showsProgress))

  // A job that waits for hours must not look as if it hung.
  private def showsProgress = apply(if (isSet(FrameOptions.progress)) FrameOptions.progress else CacheOptions.batchApi)

  /** Without the values, which may be secret. */
  override def toString: String = (urls.map(_.display) ++ values.keys.toSeq.sorted).mkString(", ")
}

private[sluice] object Settings {

  /** A scorer is a value: those with the same URLs and the same options of their own are one. */
  def scorerId(urls: Seq[String], chosen: Map[String, String]): String = {
    val text = (urls ++ chosen.toVector.sorted.map { case (name, value) => s"$name=$value" }).mkString("\u0000")
    BigInt(1, MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8))).toString(36)
  }
}
