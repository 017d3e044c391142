package sluice.internal.job

import java.util.regex.Pattern

import scala.collection.mutable

import org.apache.spark.sql.Row

/** What one pass finds in a CSV input, whose rows are `width` cells, the row's text if it is malformed, its file,
  * and where its part of that file starts.
  *
  * @param positions
  *   those of the features
  */
private[job] final class CsvProfile(positions: Array[Int], width: Int, separator: String, missing: String)
    extends Serializable {
  val cells: Array[ColumnProfile] = positions.map(_ => new ColumnProfile(missing))
  var malformed: Option[String] = None

  /** A cell with bytes that the encoding does not have. */
  var undecoded: Option[String] = None

  /** A line within a cell that could be a row, as follows a quote that was left open. */
  var swallowed: Option[String] = None

  /** Whether a cell holds a line break, which may be a line end of another kind than the file's first. */
  var hasBreaks: Boolean = false

  private val lastRows = mutable.Map.empty[String, LastRow]
  private val separators = Pattern.compile(Pattern.quote(separator))

  /** A file's last row, if that is one of totals. */
  def totals: Option[Seq[String]] = lastRows.values.flatMap(_.totals).headOption

  def add(row: Row): CsvProfile = {
    if (malformed.isEmpty) malformed = Option(row.getString(width))
    hasBreaks ||= !row.isNullAt(width) && CsvProfile.hasBreak(row.getString(width).trim)
    positions.indices.foreach(i => cells(i).add(row.getString(positions(i))))
    (0 until width).foreach(i => if (!row.isNullAt(i)) inspect(row.getString(i)))
    lastRowOf(row.getString(width + 1)).add(row.getString, row.getLong(width + 2))
    this
  }

  def merge(other: CsvProfile): CsvProfile = {
    malformed = malformed.orElse(other.malformed)
    undecoded = undecoded.orElse(other.undecoded)
    swallowed = swallowed.orElse(other.swallowed)
    hasBreaks ||= other.hasBreaks
    cells.zip(other.cells).foreach { case (ours, theirs) => ours.merge(theirs) }
    other.lastRows.foreach { case (file, theirs) => lastRowOf(file).merge(theirs) }
    this
  }

  private def lastRowOf(file: String) = lastRows.getOrElseUpdate(file, new LastRow(positions, width))

  private def inspect(cell: String): Unit = {
    if (undecoded.isEmpty && CsvProfile.isUndecoded(cell)) undecoded = Some(cell)
    if (CsvProfile.hasBreak(cell)) {
      hasBreaks = true
      swallowed = swallowed.orElse(cell.split("[\r\n]+").drop(1).find(separators.split(_, -1).length == width))
    }
  }
}

private[job] object CsvProfile {
  private val ReplacementCharacter = 0xfffd

  private def hasBreak(text: String): Boolean = text.contains("\n") || text.contains("\r")

  def isUndecoded(text: String): Boolean = text.indexOf(ReplacementCharacter) >= 0
}
