package sluice.internal.options

import scala.util.matching.Regex

/** `{env:NAME}` and `{file:PATH}` within a text. */
private[sluice] object Reference {

  /** What a saved pipeline has in place of a literal secret. It is part of the stored format. */
  val Unsaved = "{secret:unsaved}"

  // `{{` is a brace itself, and starts none.
  private val InText =
    ("""\{\{|\{(?i:env):([A-Za-z_]\w*)\}|\{(?i:file):([^\s{}"][^{}"]*)\}|""" + Regex.quote(Unsaved)).r

  final case class Found(start: Int, end: Int, source: Secret)

  /** @param decode
    *   undoes the text's own escapes in a path
    */
  def in(text: String, decode: String => String = identity): Vector[Found] =
    InText.findAllMatchIn(text).filter(_.matched != "{{").toVector.map { found =>
      val variable = Option(found.group(1)).map(Secret.InVariable(_))
      val file = Option(found.group(2)).map(path => Secret.InFile(decode(path)))
      Found(found.start, found.end, variable.orElse(file).getOrElse(Secret.Unsaved))
    }

  /** With as many spaces in place of each, so that no sign in a file's path is taken for the text's own. */
  def blanked(text: String): String =
    InText.replaceAllIn(text, found => if (found.matched == "{{") "{{" else " " * found.matched.length)
}
