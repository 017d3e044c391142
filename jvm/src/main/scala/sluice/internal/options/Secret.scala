package sluice.internal.options

import java.io.{DataInputStream, File, FileInputStream, IOException}
import java.nio.charset.StandardCharsets.UTF_8

import sluice.SluiceException

/** A value, or the place on an executor that holds it. */
private[sluice] sealed abstract class Secret {

  /** The value as it is now. Failures name `option` and never the value. */
  def read(option: String): String
}

private[sluice] object Secret {
  private val Place = """(?i)(env|file):\s*(.*)""".r
  private val MostValueBytes = 64 * 1024

  final case class Literal(text: String) extends Secret {
    def read(option: String): String = text
    override def toString: String = "***"
  }

  final case class InVariable(name: String) extends Secret {
    def read(option: String): String = {
      val place = s"The environment variable $name, named by $option,"
      cleaned(place, sys.env.getOrElse(name, fail(s"$place is not set. Set it on every executor.")))
    }
  }

  final case class InFile(path: String) extends Secret {
    def read(option: String): String =
      cleaned(s"The file $path, named by $option,", new String(readFile(option, path, MostValueBytes), UTF_8))
  }

  /** A text with references in it, such as `Token {env:KEY}`. */
  final case class Mixed(text: String) extends Secret {
    def read(option: String): String = filled(_.read(option))

    def filled(read: Secret => String): String =
      Reference
        .in(text)
        .foldRight(text)((found, done) => done.take(found.start) + read(found.source) + done.drop(found.end))

    override def toString: String = "***"
  }

  /** What a saved pipeline has left out. */
  case object Unsaved extends Secret {
    val problem: String = "held a secret, which was left out when its pipeline was saved. Give the stage a whole " +
      "scorer with setScorer. To save one, write {env:NAME} or {file:PATH} in the secret's place."

    def read(option: String): String = fail(s"The option $option $problem")
  }

  val kind: Kind[Secret] = new Kind(
    "text without line breaks, env:NAME or file:PATH",
    Some(_).filter(text => text.nonEmpty && isOneLine(text)).flatMap {
      case Place(_, "") => None
      case Place(scheme, place) if scheme.equalsIgnoreCase("env") =>
        // Anything else is likely the secret itself, put there by a shell, and messages quote the name.
        Some(InVariable(place)).filter(_ => place.matches("""[A-Za-z_]\w*"""))
      case Place(_, place) => Some(InFile(place))
      case text =>
        Reference.in(text) match {
          case Seq() => Some(Literal(text))
          case Seq(whole) if whole.end - whole.start == text.length => Some(whole.source)
          case _ => Some(Mixed(text))
        }
    }
  )

  /** Whether the whole text is `env:NAME` or `file:PATH`. */
  def isPlace(text: String): Boolean = Place.pattern.matcher(text.trim).matches

  def isOneLine(text: String): Boolean = !text.exists(letter => letter.isControl && letter != '\t')

  /** Without the byte order mark that some editors write. */
  def readFile(option: String, path: String, mostBytes: Int): Array[Byte] =
    try {
      val stream = new FileInputStream(new File(path.stripPrefix("file:")))
      try {
        val size = stream.getChannel.size
        if (size > mostBytes)
          fail(s"The file $path, named by $option, is larger than $mostBytes bytes. Check the path.")
        val bytes = new Array[Byte](size.toInt)
        new DataInputStream(stream).readFully(bytes)
        if (bytes.startsWith("\uFEFF".getBytes(UTF_8))) bytes.drop(3) else bytes
      } finally stream.close()
    } catch {
      case e: IOException =>
        fail(s"The file named by $option cannot be read: ${e.getMessage}. Put it on every executor.")
    }

  private def cleaned(place: String, text: String): String = text.trim match {
    case "" => fail(s"$place is empty.")
    case value if isOneLine(value) => value
    case _ => fail(s"$place holds a line break or another control character. It must hold the value alone, as UTF-8.")
  }

  private def fail(problem: String): Nothing = throw new SluiceException("configuration", None, problem)
}
