package sluice.internal.stream

import java.util.{Locale, UUID}

import sluice.internal.options.{Secret, SecretText, Settings}
import sluice.internal.protocol.Protocols
import sluice.internal.security.OptionSecrets

/** Writes a request's texts as words of a POSIX shell, which reads each secret from the variable or the file that the
  * option names, or else from a variable that it asks for. All other text is in single quotes.
  *
  * The engine writes the request with stand-ins for the secrets. They are letters and digits, which every encoding of a
  * body keeps, and random, so that no row holds one.
  */
private[sluice] final class ShellWords(val settings: Settings) extends Serializable {
  import ShellWords._

  private val mark = UUID.randomUUID.toString.replace("-", "")
  private val spots: Vector[SecretText.Spot] =
    settings.urls.flatMap(_.secrets.spots) ++ settings.values.keys.toVector.sorted.flatMap(textOf(settings, _).spots)

  def withStandIns(sent: Settings): Settings =
    sent.copy(values = sent.values.map { case (name, value) =>
      name -> (if (name == "params" || isTemplate(sent, name)) textOf(sent, name).replaced(standIn) else value)
    })

  /** The engine had the true URL, since it may have asked for the model's metadata. */
  def url(sent: String): String = {
    val replaced = settings.urls.map(_.secrets).foldLeft(sent) { (done, text) =>
      text.spots.zip(0 +: text.spots.map(_.end)).foldLeft(done) { case (url, (spot, previous)) =>
        // With what leads up to it, or a short value would be found elsewhere too.
        val lead = Lead.findFirstIn(text.text.substring(previous, spot.start)).getOrElse("")
        url.replace(lead + text.sent(spot, _.read("the URL")), lead + standIn(spot))
      }
    }
    word(replaced, PercentEncoded)
  }

  /** An option's value, with stand-ins. */
  def marked(option: String): String = textOf(settings, option).replaced(standIn).trim

  /** For a text that a terminal shows. */
  def word(text: String, escape: Escape): String = parts(text, escape).filter(_ != "''").mkString

  /** A command that prints any bytes. */
  def printed(bytes: Array[Byte], escape: Escape): String = {
    val words = parts(bytes.map(printable).mkString, escape)
    s"printf ${words.indices.map(i => if (i % 2 == 0) "%b" else "%s").mkString} ${words.mkString(" ")}"
  }

  private def standIn(spot: SecretText.Spot) = s"$mark${spots.indexWhere(isSame(spot))}$mark"

  private def isSame(spot: SecretText.Spot)(other: SecretText.Spot) =
    spot.source == other.source && spot.name == other.name

  /** Texts and secrets by turns, with a text at each end. */
  private def parts(text: String, escape: Escape): Vector[String] =
    text.split(mark, -1).toVector.zipWithIndex.map {
      case (part, i) if i % 2 == 0 => quoted(part)
      case (number, _) =>
        val spot = spots(number.toInt)
        // Two secrets may have one name.
        val namesakes = spots.filter(other => other.isLiteral && variableName(other.name) == variableName(spot.name))
        val rank = namesakes.map(_.source).distinct.indexOf(spot.source)
        val read = expansion(spot.source, if (rank > 0) s"${variableName(spot.name)}_${rank + 1}" else spot.name)
        if (escape.isNeeded(spot.source.read(spot.name))) "\"$(printf %s " + s"$read | ${escape.filter})" + "\""
        else read
    }
}

private[sluice] object ShellWords {

  /** How a place holds a value, and the shell's filter that writes it so. */
  final class Escape(encode: String => String, val filter: String) {
    def isNeeded(value: String): Boolean = encode(value) != value
  }

  val Verbatim = new Escape(identity, "cat")
  val PercentEncoded = new Escape(SecretText.percentEncoded, "od -An -v -tx1 | tr -d '\\n' | tr -s ' ' %")
  val InJson = new Escape(SecretText.jsonEscaped, "sed 's/[\"\\\\]/\\\\&/g'")

  private val Lead = "[/?&]?[^/?&}]*$".r

  def quoted(text: String): String = "'" + text.replace("'", "'\\''") + "'"

  def expanded(parameter: String): String = "\"${" + parameter + "}\""

  /** The shell stops with its name if it is not set. The prefix keeps out variables such as PATH. */
  def variable(name: String): String = expanded(s"SLUICE_${variableName(name)}:?")

  def expansion(secret: Secret, name: String): String = secret match {
    case Secret.InVariable(own) => expanded(s"$own:?")
    case Secret.InFile(path) => "\"$(cat " + quoted(path) + ")\""
    case _ => variable(name)
  }

  private def variableName(name: String) =
    if (name.trim.isEmpty) "KEY" else name.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "_")

  private def isTemplate(settings: Settings, option: String) =
    Protocols.of(settings).headerTemplates(settings).exists(template => option == s"header.${template._1}")

  private def textOf(settings: Settings, option: String) =
    OptionSecrets.in(option, settings.values(option), isTemplate(settings, option))

  private def printable(byte: Byte): String = byte match {
    case '\\' => "\\\\"
    case '\n' => "\\n"
    case '\r' => "\\r"
    case plain if plain >= ' ' && plain <= '~' => plain.toChar.toString
    case other => "\\0" + Integer.toOctalString(0x200 | other & 0xff).tail
  }
}
