package sluice.internal.job

/** The end of one CSV file, and what it takes to tell whether that is a row of totals.
  *
  * @param positions
  *   those of the features among the `width` cells
  */
private[job] final class LastRow(positions: Array[Int], width: Int) extends Serializable {
  import LastRow._

  // These are over all rows, the last one too.
  private val sums, largest = new Array[Double](positions.length)
  private val addends = new Array[Long](positions.length)
  private var labels = Map.empty[String, Long]
  private var offset = -1L
  private var last: Array[String] = Array.empty

  /** @param blockStart
    *   where the part of the file that has this row starts
    */
  def add(cell: Int => String, blockStart: Long): Unit = {
    val cells = Array.tabulate(width)(i => Option(cell(i)).fold("")(ColumnProfile.trimmed))
    for (i <- positions.indices; number <- ColumnProfile.number(cells(positions(i))) if number != 0) {
      sums(i) += number
      largest(i) = math.max(largest(i), math.abs(number))
      addends(i) += 1
    }
    labelOf(cells).foreach(count(_, 1))
    follow(cells, blockStart)
  }

  def merge(other: LastRow): Unit = {
    for (i <- positions.indices) {
      sums(i) += other.sums(i)
      largest(i) = math.max(largest(i), other.largest(i))
      addends(i) += other.addends(i)
    }
    other.labels.foreach { case (label, times) => count(label, times) }
    follow(other.last, other.offset)
  }

  /** Its cells, if it is called a total or holds the sums of the rows above. A label that recurs is a category. */
  def totals: Option[Seq[String]] = Some(last.toSeq).filter(_ => labelOf(last).exists(labels(_) == 1) || holdsSums)

  private def holdsSums: Boolean = {
    val numbers = positions.indices.flatMap(i => ColumnProfile.number(last(positions(i))).map(i -> _))
    // Rows such as 1, 2, 3 add up by chance, but they have no gap where an id would be.
    val fewestAddends = if (last.contains("")) 2 else if (numbers.size > 1) 3 else 8
    numbers.forall { case (i, number) => math.abs(sums(i) - 2 * number) <= Rounding * math.abs(number) } &&
    numbers.exists { case (i, number) =>
      addends(i) > fewestAddends && largest(i) == math.abs(number) && largest(i) > 1
    }
  }

  private def count(label: String, times: Long): Unit = labels += label -> (labels.getOrElse(label, 0L) + times)

  private def follow(cells: Array[String], blockStart: Long): Unit = if (blockStart >= offset) {
    last = cells
    offset = blockStart
  }
}

private[job] object LastRow {
  private val Rounding = 1e-3

  // What spreadsheets and people call such a row.
  private val Label =
    ("""(?iuU)(grand |sub-?)?(totals?|totale|totaal|totalt|total g[eé]n[eé]ral|sum|summe|summa|suma|somme|""" +
      """gesamt(summe|ergebnis)?|insgesamt|ergebnis|razem|итого|всего|合計|合计|总计|総計)\s*(\(.*\))?\s*:?""").r.pattern

  private def labelOf(cells: Array[String]) = cells.find(_.nonEmpty).filter(Label.matcher(_).matches)
}
