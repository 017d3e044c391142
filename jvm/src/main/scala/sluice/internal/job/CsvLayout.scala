package sluice.internal.job

import java.util.regex.Pattern

import sluice.internal.options.refuse

/** How a CSV file begins.
  *
  * @param above
  *   the titles and empty rows before the header
  */
private[job] final case class CsvLayout(separator: String, above: Vector[String], header: String) {
  def titles: Int = above.count(line => CsvLayout.filled(line, separator).nonEmpty)

  def isHeader(line: String): Boolean =
    CsvLayout.cells(line, separator).corresponds(CsvLayout.cells(header, separator))(_.equalsIgnoreCase(_))
}

private[job] object CsvLayout {
  val Separators: Vector[String] = Vector(",", ";", "\t", "|")
  private val MostTitleCells = 2

  /** The header is the first of `lines` that names most of the `wanted` columns, under any of the separators. */
  def find(location: Location, lines: Vector[String], separators: Vector[String], wanted: Seq[String]): CsvLayout = {
    val start = lines.indexWhere(line => separators.forall(filled(line, _).nonEmpty))
    if (start < 0) refuse(s"$location is empty. A CSV file needs a header that names its columns.")
    val candidates = for (index <- start until lines.size; separator <- separators) yield (index, separator)
    val (index, separator) = candidates.maxBy { case (index, separator) =>
      val cells = filled(lines(index), separator)
      (wanted.count(name => cells.exists(name.equalsIgnoreCase)), -index, cells.size)
    }
    val width = filled(lines(index), separator).size
    // Anything fuller might be a row of data, which must not be skipped.
    lines.take(index).find(filled(_, separator).size > math.min(MostTitleCells, width - 1)).foreach { line =>
      refuse(
        s"$location has a line above the header that names the features: ${line.take(100)}. Remove that title row."
      )
    }
    CsvLayout(separator, lines.take(index), lines(index))
  }

  private def cells(line: String, separator: String): Vector[String] =
    line.split(Pattern.quote(separator), -1).toVector.map(cell => ColumnProfile.trimmed(cell.replace("\"", "")))

  private def filled(line: String, separator: String): Vector[String] = cells(line, separator).filter(_.nonEmpty)
}
