package sluice.core

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths}

import sluice.internal.options.Key
import sluice.internal.protocol.Protocols
import sluice.internal.stream.OptionTable

class OptionsPageSuite extends munit.FunSuite {
  private def meaning(key: Key[Any]) = Protocols.readersOf(key).map(protocol => s"`${protocol.name}`") match {
    case Seq() => key.help
    case readers => s"${readers.mkString(", ")}: ${key.help.head.toLower}${key.help.tail}"
  }

  test("the manual lists every option as it is declared") {
    val tables = OptionTable.groups.map { group =>
      val rows = group.keys.map { key =>
        val default = key.default.filter(_.nonEmpty).fold("")(value => s"`$value`")
        s"| `${key.name}${if (key.isFamily) "NAME" else ""}` | $default | ${meaning(key).replace("|", "\\|")} |\n"
      }
      s"\n## ${group.title}\n\n| Option | Default | Meaning |\n|---|---|---|\n${rows.mkString}"
    }.mkString
    val page = Paths.get(sys.props.getOrElse("sluice.checkout", "."), "docs", "options.md")
    val written = new String(Files.readAllBytes(page), UTF_8)
    assert(written.endsWith(tables), s"docs/options.md should end with:\n$tables")
  }
}
