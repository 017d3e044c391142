package sluice.internal.cache

import sluice.internal.frame.FrameSpec
import sluice.internal.options.SecurityOptions.header
import sluice.internal.protocol.Protocols

/** Finds a scorer's answers in a folder of format 1. Their keys cannot be made anew without the rows, so they stay. */
private[cache] object FirstFormat {

  def digest(spec: FrameSpec): Option[String] = if (spec.unsent.nonEmpty) None
  else {
    val settings = spec.settings
    val protocol = Protocols.of(settings)
    val templates = protocol.headerTemplates(settings).toMap
    val headers = settings.values.toSeq.filter { case (key, _) =>
      val name = key.stripPrefix(header.name)
      header.isSetBy(key) && (templates.contains(name) || !name.matches(Account.CredentialHeaders))
    }
    val features = spec.features.flatMap { one =>
      Seq("feature" -> one.field.name, "type" -> one.dataType.catalogString) ++ one.zone.map("zone" -> _.getId)
    }
    val entries = settings.urls.map(_.text).sorted.map("url" -> _) ++ Seq("protocol" -> protocol.name) ++
      (Definition.options(settings) ++ headers).sorted ++ features ++ Definition.output(spec)
    Some(Definition.digest(entries.flatMap { case (name, value) => Seq(name, value) }))
  }

  /** The parts of the account whose values it left out. Of credentials, it had only those written into a text. */
  def unrecorded(spec: FrameSpec): Seq[String] = Definition.parts(Definition.withoutScope(spec)).collect {
    case part if !part.isWritten || (Account.isCredential(part.name) && !part.name.matches(".* in (url|params)")) =>
      part.name
  }
}
