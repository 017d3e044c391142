package sluice.internal.cache

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.nio.charset.StandardCharsets.UTF_8
import java.security.MessageDigest

import sluice.internal.columns.Field
import sluice.internal.frame.FrameSpec
import sluice.internal.options.{CacheOptions, SecurityOptions}
import sluice.internal.protocol.{Protocols, SharedOptions}

/** All that can change an answer, beside a row's values. It is part of the stored format: see docs/cache-format.md. */
private[sluice] object Definition {

  // Format 1 fixes these names. They say nothing about what is shown, and `SecretRule` may change without them.
  private val HeadersLeftOut =
    ".*(authorization|auth|token|secret|password|cookie|jwt|(api|auth|access|subscription|functions)[-_]?key)"

  def digest(spec: FrameSpec): Array[Byte] = {
    val bytes = new ByteArrayOutputStream
    val out = new DataOutputStream(bytes)
    for ((name, value) <- entries(spec); text <- Seq(name, value).map(_.getBytes(UTF_8))) {
      out.writeInt(text.length)
      out.write(text)
    }
    MessageDigest.getInstance("SHA-256").digest(bytes.toByteArray)
  }

  /** What tells a person whose answers a folder holds. */
  def summary(spec: FrameSpec): String = {
    val shown = entries(spec).filter(entry => Set("protocol", "model", "outputType", "cacheVersion")(entry._1))
    (spec.settings.urls.map("url" -> _.display) ++ shown).map { case (name, value) => s"$name: $value\n" }.mkString
  }

  private def entries(spec: FrameSpec): Seq[(String, String)] = {
    val settings = spec.settings
    val protocol = Protocols.of(settings)
    val keys = SharedOptions.readByAll ++ protocol.options :+ CacheOptions.cacheVersion
    val options = keys.flatMap(key => settings.values.get(key.name).filterNot(key.default.contains).map(key.name -> _))
    val templates = protocol.headerTemplates(settings).toMap
    val headers = settings.values.toSeq.filter { case (key, _) =>
      val name = key.stripPrefix(SecurityOptions.header.name)
      SecurityOptions.header.isSetBy(key) && (templates.contains(name) || !name.matches(HeadersLeftOut))
    }
    val features = spec.features.flatMap { feature =>
      Seq("feature" -> feature.field.name, "type" -> feature.dataType.catalogString) ++ feature.zone.map(
        "zone" -> _.getId
      )
    }
    settings.urls.map(_.text).sorted.map("url" -> _) ++ Seq(
      "protocol" -> protocol.name
    ) ++ (options ++ headers).sorted ++
      features ++ Seq("outputType" -> spec.output.dataType.catalogString, "zone" -> spec.output.zone.getId) ++
      spec.output.fields.flatMap(members)
  }

  private def members(field: Field): Seq[(String, String)] =
    ((if (field.required) "required" else "optional") -> field.description) +: field.children.flatMap(members)
}
