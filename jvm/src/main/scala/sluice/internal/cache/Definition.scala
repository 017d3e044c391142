package sluice.internal.cache

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.nio.charset.StandardCharsets.UTF_8
import java.security.MessageDigest

import org.apache.commons.codec.binary.Hex
import org.apache.spark.SparkContext

import sluice.internal.columns.Field
import sluice.internal.frame.{FrameSpec, InOneTask}
import sluice.internal.options.{CacheOptions, Key, Settings}
import sluice.internal.protocol.{Confidence, Protocols, SharedOptions}

/** All that can change an answer, beside a row's values. It is part of the stored format: see docs/cache-format.md.
  *
  * @param parts
  *   the name of each, and the digest of its value
  */
private[internal] final case class Definition(parts: Vector[(String, String)]) {
  val digest: String = Definition.digest(parts.flatMap { case (name, value) => Seq(name, value) })

  def id: String = Definition.idOf(digest)
}

private[internal] object Definition {

  /** @param isWritten
    *   the options hold its value, and do not only say where an executor finds that
    */
  final class Part(val name: String, val isWritten: Boolean, val values: () => Seq[String])

  /** They change what an answer costs or whether it comes, and not what it is. */
  private val WaysOfSending = Set("maxPages", "maxTokens", "promptCache", "serviceTier")

  /** It only turns errors into answers, and format 1 read a list's first page with no option to say so. */
  private val Implied = Set("nextPage" -> "none")

  /** On the driver, which may lack the secrets. */
  def of(spec: FrameSpec, context: SparkContext): Definition =
    if (isWritten(spec)) here(spec) else Definition(InOneTask(context.parallelize(Seq(0), 1))(_ => here(spec).parts))

  /** With the secrets that this machine has now. */
  def here(spec: FrameSpec): Definition = Definition(parts(spec).map(part => part.name -> digest(part.values())))

  def isWritten(spec: FrameSpec): Boolean = parts(spec).forall(_.isWritten)

  def withoutScope(spec: FrameSpec): FrameSpec =
    spec.copy(settings = spec.settings.copy(values = spec.settings.values - CacheOptions.cacheScope.name))

  def written(name: String, values: Seq[String]): Part = new Part(name, isWritten = true, () => values)

  /** The digest of what a scorer is without a table. Only an executor is sure to have its secrets. */
  def ofScorer(settings: Settings): String =
    Definition(scorerParts(settings).toVector.sortBy(_.name).map(part => part.name -> digest(part.values()))).id

  private def scorerParts(settings: Settings): Seq[Part] = {
    val own = options(settings).collect {
      case (name, value) if !WaysOfSending(name) && name != SharedOptions.params.name => written(name, Seq(value))
    }
    own ++ Account.parts(settings) :+ written("protocol", Seq(Protocols.of(settings).name))
  }

  def parts(spec: FrameSpec): Vector[Part] = {
    val features = spec.features
    val all = scorerParts(spec.settings) ++ Seq(
      written("feature names", features.map(_.field.name)),
      written("feature types", features.flatMap(one => one.dataType.catalogString +: one.zone.map(_.getId).toSeq)),
      written("cacheBy", spec.unsent.flatMap(one => Seq(one.field.name, one.dataType.catalogString))),
      written("outputType", output(spec).flatMap { case (name, value) => Seq(name, value) })
    )
    all.toVector.sortBy(_.name)
  }

  /** Those that the protocol reads, unless they have their declared default. */
  def options(settings: Settings): Seq[(String, String)] = {
    val keys = Seq[Key[Any]](CacheOptions.cacheVersion) ++ SharedOptions.readByAll ++ Protocols.of(settings).options
    val values =
      settings.values - Confidence.name ++ Some(Confidence.name -> "true").filter(_ => Confidence.isAsked(settings))
    keys
      .flatMap(key => values.get(key.name).filterNot(key.default.contains).map(key.name -> _))
      .filterNot(Implied)
  }

  def output(spec: FrameSpec): Seq[(String, String)] = {
    def members(field: Field): Seq[(String, String)] =
      ((if (field.required) "required" else "optional") -> field.description) +: field.children.flatMap(members)
    Seq("outputType" -> spec.output.dataType.catalogString, "zone" -> spec.output.zone.getId) ++
      spec.output.fields.flatMap(members)
  }

  /** What tells a person whose answers a folder holds. */
  def summary(spec: FrameSpec): String = {
    val settings = spec.settings
    val named = Seq("model", "cacheVersion", "cacheScope").flatMap(name => settings.values.get(name).map(name -> _))
    val shown = settings.urls.map("url" -> _.display) ++ Seq("protocol" -> Protocols.of(settings).name) ++ named
    (shown :+ output(spec).head).map { case (name, value) => s"$name: $value\n" }.mkString
  }

  def digest(texts: Seq[String]): String = {
    val bytes = new ByteArrayOutputStream
    val out = new DataOutputStream(bytes)
    for (text <- texts.map(_.getBytes(UTF_8))) {
      out.writeInt(text.length)
      out.write(text)
    }
    Hex.encodeHexString(MessageDigest.getInstance("SHA-256").digest(bytes.toByteArray))
  }

  def idOf(digest: String): String = digest.take(16)
}
