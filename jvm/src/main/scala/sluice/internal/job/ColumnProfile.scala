package sluice.internal.job

import java.util.Currency

import org.apache.spark.sql.Column
import org.apache.spark.sql.functions.{from_json, length, trim, when}
import org.apache.spark.sql.types._

import sluice.internal.options.refuse

/** What the cells of one CSV column hold: how many of each kind, and an example.
  *
  * @param missing
  *   the text that counts as a blank cell
  */
private[job] final class ColumnProfile(missing: String) extends Serializable {
  import ColumnProfile._

  private val counts = new Array[Long](Kind.maxId)
  private val examples = new Array[String](Kind.maxId)
  private var changedByDouble: Option[String] = None
  private var mayBeGrouped = true

  def blanks: Long = counts(Kind.Blank.id)

  def add(cell: String): Unit = {
    val text = if (cell == null) "" else trimmed(cell)
    val kind = if (text == missing) Kind.Blank else kindOf(text)
    if (counts(kind.id) == 0) examples(kind.id) = text.take(ShownLength)
    counts(kind.id) += 1
    mayBeGrouped &&= kind == Kind.Blank || GroupedByPoint.matcher(text).matches
    if (changedByDouble.isEmpty && kind != Kind.Blank && text.length >= WideDigits)
      changedByDouble = (if (kind == Kind.NumberList) itemsOf(text) else Seq(text)).find(isChangedByDouble)
  }

  def merge(other: ColumnProfile): Unit = {
    changedByDouble = changedByDouble.orElse(other.changedByDouble)
    mayBeGrouped &&= other.mayBeGrouped
    counts.indices.foreach { kind =>
      if (counts(kind) == 0) examples(kind) = other.examples(kind)
      counts(kind) += other.counts(kind)
    }
  }

  /** Refuses a column that may be numbers with a mistake in them, which a model would take as text without a word.
    *
    * @param asked
    *   `string` or `double`, if the user chose
    * @param separator
    *   the file's. A spreadsheet writes `;` where the comma is the decimal sign, and so the point may group thousands.
    */
  def dataType(column: String, asked: Option[String], separator: String): DataType = {
    val kinds = Kind.values.toSet.filter(kind => kind != Kind.Blank && counts(kind.id) > 0)
    val numbers = Set(Kind.Whole, Kind.LongWhole, Kind.Fraction)
    val expected = if (kinds == Set(Kind.Truth, Kind.Text) && asked.isEmpty) "true or false" else "a number"
    def refuseCell(cure: String) = refuse(
      s"The feature '$column' holds '${examples((kinds -- numbers).max.id)}', which is not $expected. $cure " +
        s"If the model takes this column as text, add --feature-type '$column=string'."
    )
    def doubles: DataType = changedByDouble.filter(_ => asked.isEmpty).fold(DoubleType) { whole =>
      refuse(
        s"The feature '$column' holds ${whole.take(ShownLength)}, which would change as a double, the type that its " +
          "cells need. Write only whole numbers, name a marker of missing values with --read-option nullValue=NaN, " +
          s"or accept the rounding with --feature-type '$column=double'."
      )
    }
    if (asked.contains("string")) StringType
    else if (kinds.subsetOf(numbers) && kinds(Kind.Fraction) && mayBeGrouped && separator == ";" && asked.isEmpty)
      refuse(
        s"The feature '$column' holds '${examples(Kind.Fraction.id)}', whose point may separate thousands. Write " +
          s"numbers without thousands separators or, if it is a decimal point, add --feature-type '$column=double'."
      )
    else if (kinds.subsetOf(numbers)) {
      if (asked.nonEmpty || kinds.isEmpty || kinds(Kind.Fraction)) doubles
      else if (kinds(Kind.LongWhole)) DecimalType(DecimalType.MAX_PRECISION, 0)
      else LongType
    } else if (kinds == Set(Kind.Truth) && asked.isEmpty) BooleanType
    else if (kinds == Set(Kind.NumberList)) ArrayType(doubles)
    else if (kinds(Kind.Formatted) && !kinds(Kind.Text))
      refuseCell("Write numbers with a decimal point, and without thousands separators or units.")
    else if (asked.nonEmpty || kinds != Set(Kind.Text))
      refuseCell("Mend it or, if it marks a missing value, name it with --read-option nullValue=TEXT.")
    else StringType
  }
}

private[job] object ColumnProfile {
  private val ShownLength = 60
  private val WideDigits = 16 // those of 2^53
  private val Spaces = " \t\r\n\u00a0"

  /** A refusal quotes a cell of the last kind that the column has. */
  private object Kind extends Enumeration {
    val Blank, Whole, LongWhole, Fraction, NumberList, Truth, Formatted, Text = Value
  }

  private val Digits = """[+-]?\d{1,38}""".r.pattern
  private val WideWhole = s"""[+-]?\\d{$WideDigits,}(\\.0*)?""".r.pattern
  private val Number = """[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[iI]nf|Infinity)|NaN|nan""".r.pattern
  private val JsonNumber = """-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|NaN|null""".r.pattern
  private val GroupedByPoint = """[+-]?(0|[1-9]\d{0,2}(\.\d{3})?)""".r.pattern
  private val FormattedNumber = {
    val signs = """-+\x{2212}\x{2013}\p{Sc}\h\p{Cf}"""
    // Points and commas, in Arabic script too; apostrophes and what is typed for one; and spaces of any width.
    val separators = """.,\x{66b}\x{66c}\x{ff0c}\x{b7}'`\x{b4}\x{2018}\x{2019}\x{2bc}\x{2032}\h\p{Cf}"""
    raw"""([A-Z]{1,2}\p{Sc})?[$signs(]*[.,]?\p{Nd}[\p{Nd}$separators]*([eE][+-]?\d+)?[$signs%\x{2030})]*""".r.pattern
  }
  private val Separated = """\d[^\p{L}\d]\d""".r
  private val CurrencyCode = {
    val codes = Currency.getAvailableCurrencies.toArray.map(_.toString) ++ Seq("kr", "Fr", "Ft", "Kč", "zł")
    codes.mkString("""(?<!\p{L})(""", "|", """)(?!\p{L})\.?""").r
  }

  def trimmed(text: String): String = {
    def isSpace(letter: Char) = Spaces.indexOf(letter.toInt) >= 0
    val start = text.indexWhere(!isSpace(_))
    if (start < 0) "" else text.substring(start, text.lastIndexWhere(!isSpace(_)) + 1)
  }

  /** None unless the trimmed cell is a finite number. */
  def number(text: String): Option[Double] =
    if (text.nonEmpty && !text.last.isLetter && Number.matcher(text).matches) Some(text.toDouble) else None

  def isFilled(cell: Column): Column = length(trim(cell, Spaces)) > 0

  /** A cell that is blank or holds `missing` becomes null. */
  def converted(cell: Column, dataType: DataType, missing: String): Column = {
    val text = when(isFilled(cell) && trim(cell, Spaces) =!= missing, trim(cell, Spaces))
    if (dataType.isInstanceOf[ArrayType]) from_json(text, dataType) else text.cast(dataType)
  }

  private def kindOf(text: String): Kind.Value =
    if (text.isEmpty) Kind.Blank
    else if (Digits.matcher(text).matches)
      if (text.length < 19 || BigInt(text).isValidLong) Kind.Whole else Kind.LongWhole
    else if (Number.matcher(text).matches) Kind.Fraction
    else if (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")) Kind.Truth
    else if (isNumberList(text)) Kind.NumberList
    else if (isFormatted(text)) Kind.Formatted
    else Kind.Text

  // A code alone may be a word, as in TOP 10.
  private def isFormatted(text: String) = FormattedNumber.matcher(text).matches ||
    (text.length <= ShownLength && Separated.findFirstIn(text).nonEmpty && FormattedNumber
      .matcher(CurrencyCode.replaceFirstIn(text, ""))
      .matches)

  private def isNumberList(text: String) =
    text.startsWith("[") && text.endsWith("]") && itemsOf(text).forall(JsonNumber.matcher(_).matches)

  private def itemsOf(list: String): Seq[String] = list.slice(1, list.length - 1).split(",", -1).toSeq.map(_.trim)

  private def isChangedByDouble(text: String) = text.length >= WideDigits && WideWhole.matcher(text).matches && {
    val rounded = text.toDouble
    rounded.isInfinite || new java.math.BigDecimal(rounded).compareTo(new java.math.BigDecimal(text)) != 0
  }
}
