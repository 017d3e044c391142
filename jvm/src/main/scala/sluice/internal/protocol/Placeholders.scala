package sluice.internal.protocol

import sluice.internal.options.refuse

/** `{column}` in a text, as the engine's `TextTemplate` reads it. */
private[protocol] object Placeholders {
  private val InText = """\{\{|\{([^}]*)\}""".r

  def in(text: String): Vector[String] = InText.findAllMatchIn(text).flatMap(found => Option(found.group(1))).toVector

  /** @param escape
    *   how a brace itself is written
    */
  def filling(placeholder: String, inputs: Vector[InputColumn], escape: String): InputColumn =
    inputs
      .find(_.field.name == placeholder)
      .orElse(inputs.find(_.field.name.equalsIgnoreCase(placeholder)))
      .getOrElse {
        // It may be a header's JSON, with a secret in it.
        val shown = if (placeholder.exists("\":=".contains(_))) "..." else placeholder
        refuse(
          s"No feature fills {$shown}: they are ${inputs.map(_.field.name).mkString(", ")}. Add that column to " +
            s"them. For a brace itself, write $escape."
        )
      }
}
