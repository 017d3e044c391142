package sluice.core

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths}
import java.util.regex.Matcher

import sluice.internal.options.{Key, UnknownOption}
import sluice.internal.protocol.Protocols
import sluice.internal.stream.OptionTable

/** Writes the manual's tables and Python's keywords from the declarations, and compares them with the checkout's. */
class GeneratedOptionsSuite extends munit.FunSuite {
  private val MostNeeded =
    "protocol outputType outputIndex onError bearerToken model prompt cache jobRequestsPerSecond progress"
      .split(' ')
      .toVector
      .map(OptionTable.keyOf)
  private val LineLength = 120
  private val groups = ("The ten that most people need" -> MostNeeded) +:
    OptionTable.groups.map(group => group.title -> group.keys.diff(MostNeeded))

  private def meaning(key: Key[Any]) = Protocols.readersOf(key).map(protocol => s"`${protocol.name}`") match {
    case Seq() => key.help
    case readers => s"${key.help} For ${readers.mkString(", ")}."
  }

  private def default(key: Key[Any]) = key.default.filter(_.nonEmpty).map(value => s"`$value`")

  private def compare(path: String)(expected: String => String): Unit = {
    val file = Paths.get(sys.props.getOrElse("sluice.checkout", "."), path)
    val written = new String(Files.readAllBytes(file), UTF_8)
    val fresh = Files.write(file.getFileName, expected(written).getBytes(UTF_8)).toAbsolutePath
    assert(written == expected(written), s"$path is out of date. Run: cp $fresh $file")
  }

  test("the manual lists every option as it is declared") {
    val tables = groups.map { case (title, keys) =>
      val rows = keys.map { key =>
        s"| `${key.name}${if (key.isFamily) "NAME" else ""}` | ${default(key).mkString} | ${meaning(key).replace("|", "\\|")} |\n"
      }
      s"\n## $title\n\n| Option | Default | Meaning |\n|---|---|---|\n${rows.mkString}"
    }
    compare("docs/options.md")(page => page.take(page.indexOf("\n## ")) + tables.mkString)
  }

  // Any value is taken for its text, so a narrower type would only fail programs that work.
  private def pythonType(key: Key[Any]): String = key.kind.expected.split("^one of ") match {
    case Array("", choices) => choices.split(", ").mkString("Literal[\"", "\", \"", "\"] | object")
    case _ => "object"
  }

  private def wrapped(text: String, indent: Int, hanging: Int): String =
    text
      .split(' ')
      .foldLeft(Vector(" " * (indent - 1))) { (lines, word) =>
        if (lines.last.length + word.length < LineLength) lines.init :+ s"${lines.last} $word"
        else lines :+ (" " * hanging + word)
      }
      .mkString("\n")

  test("Python has every option as a keyword, with its meaning") {
    val all = groups.flatMap(_._2)
    def keywordOf(key: Key[Any]) = key.name.takeWhile(_ != '.')
    def told(key: Key[Any]) = meaning(key).replace("\\", "\\\\") +
      (if (key.isFamily) " A dict." else default(key).fold("")(value => s" Default: $value."))
    val keywords = all.map(keywordOf).distinct.map(name => name -> all.filter(keywordOf(_) == name))
    val parameters = keywords.map { case (name, keys) => s"        $name: ${pythonType(keys.head)} = None,\n" }
    val described = keywords.map {
      case (name, Seq(key)) => wrapped(s"$name: ${told(key)}", 12, 16) + "\n"
      case (name, keys) =>
        val members = keys.map(key => s"`${key.name.drop(name.length + 1)}`: ${told(key)}")
        wrapped(s"$name: A dict. ${members.mkString(" ")}", 12, 16) + "\n"
    }
    compare("python/sluice/_keywords.py") { source =>
      source
        .replaceFirst(
          "(?s)(?<=\n        \\*,\n).*?(?=        \\*\\*options)",
          Matcher.quoteReplacement(parameters.mkString)
        )
        .replaceFirst(
          "(?s)(?<=instances of one model\\.\n).*?(?=            options: )",
          Matcher.quoteReplacement(described.mkString)
        )
    }
  }

  test("Python can refuse an unknown option without the jar") {
    val names = groups.flatMap(_._2).map(key => s"""    "${key.name}",\n""")
    val cures = UnknownOption.cures.map { case (brought, cure) => s"""    "$brought": "$cure",\n""" }
    compare("python/sluice/_names.py") { source =>
      source.take(source.indexOf("NAMES = ")) + s"NAMES = (\n${names.mkString})\nCURES = {\n${cures.mkString}}\n"
    }
  }
}
