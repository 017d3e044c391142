package sluice.internal.job

import scala.collection.mutable

import org.apache.spark.sql.{DataFrame, DataFrameReader, Encoders, Row, SparkSession}
import org.apache.spark.sql.functions.{col, concat_ws, expr, input_file_name, regexp_replace}
import org.apache.spark.sql.types.{StringType, StructField, StructType}

import sluice.internal.job.Input.quoted
import sluice.internal.options.refuse
import sluice.internal.protocol.Protocols
import sluice.internal.text.Figures.number

/** Reads CSV as strings, and gives each feature the type that all of its cells have. That takes a pass of its own. */
private[job] final class CsvInput private (spark: SparkSession, arguments: Arguments, multiLine: Boolean) {
  import CsvInput._

  private val location = arguments.input
  private val path = location.path.getOrElse(refuse("A CSV input needs --input."))
  // Spark would apply nullValue to the columns that only pass through, too.
  private val options = Dialect + ("multiline" -> multiLine.toString) ++ location.options - "inferschema" - "nullvalue"
  private val missing = ColumnProfile.trimmed(location.options.getOrElse("nullvalue", ""))
  private val encoding = options.get("encoding").orElse(options.get("charset"))

  // Spark 4 otherwise knows only a few encodings, and Excel's is not among them.
  if (encoding.nonEmpty) spark.conf.set("spark.sql.legacy.javaCharsets", "true")

  private val lines = readLines(options)
  private val layout = {
    val chosen = options.get("sep").orElse(options.get("delimiter")).map(_.replace("\\t", "\t"))
    val first =
      lines.take(HeaderSearchLines).toVector.flatMap(row => Option(row.getString(0)).getOrElse("").split("[\r\n]+"))
    val wanted = arguments.features.getOrElse(Input.DefaultFeatures)
    CsvLayout.find(location, first, chosen.fold(CsvLayout.Separators)(Vector(_)), wanted)
  }
  private val spelled = parse(reader, Seq(layout.header)).columns.toVector
  private val names = spelled.map(name => Some(ColumnProfile.trimmed(name)).filter(_.nonEmpty).getOrElse(name))
  private val schema = StructType((spelled :+ Malformed).map(StructField(_, StringType)))

  private def read(): Input = {
    val rows = dataRows()
    val features = Input.featureNames(rows.drop(Malformed), arguments)
    val positions = features.map(rows.schema.fieldIndex).toArray
    val placed = rows.select(col("*"), input_file_name(), expr("input_file_block_start()"))
    val found =
      placed.rdd.aggregate(new CsvProfile(positions, names.size, layout.separator, missing))(_.add(_), _.merge(_))
    // With multiLine, Spark knows only the kind of line end that a file has first.
    if (multiLine && found.hasBreaks && isOneRowPerLine) new CsvInput(spark, arguments, multiLine = false).read()
    else {
      refuseFlaws(found)
      typed(rows, features, features.zip(found.cells).toMap)
    }
  }

  private def isOneRowPerLine: Boolean = {
    val quote = options.getOrElse("quote", "\"")
    val isSplitByBytes = encoding.forall("\n".getBytes(_).length == 1)
    isSplitByBytes && !Seq("multiline", "linesep").exists(location.options.contains) &&
    readLines(options + ("multiline" -> "false"))
      .filter((row: Row) => !row.isNullAt(0) && row.getString(0).count(quote.contains(_)) % 2 == 1)
      .isEmpty
  }

  private def readLines(dialect: Map[String, String]): DataFrame = {
    val whole = Map("header" -> "false", "sep" -> "\u0001", "quote" -> "", "mode" -> "permissive")
    spark.read.options(dialect ++ whole).schema("line string").csv(path).select("line")
  }

  private def typed(rows: DataFrame, features: Vector[String], cells: Map[String, ColumnProfile]): Input = {
    val asked = askedTypes(features)
    val columns = rows.drop(Malformed).columns.toSeq.map { name =>
      val text = col(quoted(name))
      cells
        .get(name)
        .map(_.dataType(name, asked.get(name), layout.separator))
        .fold(text)(ColumnProfile.converted(text, _, missing).as(name))
    }
    Input(rows.select(columns: _*), features.map(quoted), notes(features.distinct.map(f => f -> cells(f).blanks)))
  }

  private def reader: DataFrameReader =
    spark.read.options(options).option("sep", layout.separator).option("columnNameOfCorruptRecord", Malformed)

  private def parse(by: DataFrameReader, text: Seq[String]) = by.csv(spark.createDataset(text)(Encoders.STRING))

  private def dataRows(): DataFrame = {
    val severalFiles = lines.inputFiles.length > 1
    val cells = concat_ws("\u0001", spelled.map(name => col(quoted(name))): _*)
    val rows =
      if (layout.above.isEmpty) {
        // Spark can check that every file has the same header, unless it had to make up a name for a column.
        val checksHeaders = severalFiles && spelled.forall(layout.header.contains)
        if (severalFiles && !checksHeaders) refuseOtherHeaders()
        reader.option("enforceSchema", !checksHeaders).schema(schema).csv(path)
      } else {
        if (severalFiles)
          refuse(s"A file of $location has lines above its header. Remove them, or score it on its own.")
        def headless = reader.option("header", false).schema(schema)
        val skipped = parse(headless, layout.above :+ layout.header).select(cells).collect().map(_.getString(0))
        headless.csv(path).where(!cells.isin(skipped.toSeq: _*))
      }
    val isRow = ColumnProfile.isFilled(regexp_replace(cells, "\u0001", "")) ||
      col(Malformed).rlike(s"""[^\\s"${java.util.regex.Pattern.quote(layout.separator)}]""")
    val renamed = spelled.zip(names).toMap
    rows.where(isRow).toDF(rows.columns.toSeq.map(name => renamed.getOrElse(name, name)): _*)
  }

  private def refuseOtherHeaders(): Unit = {
    val starts = lines.where(expr("input_file_block_start() = 0")).select(input_file_name(), col("line"))
    for ((file, line) <- starts.rdd.mapPartitions(firstOfEachFile).collect() if !layout.isHeader(line))
      refuse(
        s"The header of $file is '${line.take(100)}', but another file's is '${layout.header.take(100)}'. " +
          "Score them separately."
      )
  }

  private def refuseFlaws(found: CsvProfile): Unit = {
    found.malformed.map(_.trim).foreach { row =>
      val firstLine = row.takeWhile(letter => letter != '\n' && letter != '\r')
      val cure =
        if (firstLine == row) s"Give it as many, and put quotes around a cell that holds '${layout.separator}'."
        else
          "It runs over several lines: close its quotes or, if the file mixes line ends, save it with one kind."
      refuse(s"$location has a row without the header's ${names.size} cells: ${firstLine.take(100)}. $cure")
    }
    for (text <- names.find(CsvProfile.isUndecoded).orElse(found.undecoded) if encoding.isEmpty)
      refuse(
        s"$location has text that is not UTF-8: ${text.take(100)}. Name its encoding, which for Excel's plain CSV is " +
          "often --read-option encoding=windows-1252. With encoding=UTF-8 the text is taken as shown."
      )
    for (line <- found.swallowed if !location.options.contains("multiline"))
      refuse(
        s"$location has a quoted cell that runs on over what looks like a row: ${line.take(100)}. Close the quote " +
          "above it. If quotes are plain text in this file, add --read-option quote= instead, or if the cell is " +
          "meant so, --read-option multiLine=true."
      )
    for (cells <- found.totals)
      refuse(
        s"$location ends in what looks like a row of totals: ${cells.mkString(layout.separator).take(100)}. Remove " +
          "it or, if it is a row of data, move it up."
      )
  }

  private def askedTypes(features: Vector[String]): Map[String, String] = {
    val settings = arguments.scorer.settings
    features.filter(Protocols.of(settings).prefersText(_, settings)).map(_ -> "string").toMap ++
      arguments.featureTypes.map { case (name, dataType) =>
        features.find(name.equalsIgnoreCase).getOrElse {
          refuse(s"--feature-type names '$name', but the features are ${features.mkString(", ")}.")
        } -> dataType
      }
  }

  private def notes(blanks: Vector[(String, Long)]): Seq[String] = {
    val gaps = blanks.filter(_._2 > 0)
    val counts = gaps.map { case (name, count) => s"$name ${number(count)}" }.mkString(", ")
    Seq(
      gaps.nonEmpty -> s"missing values: ${number(gaps.map(_._2).sum)} ($counts)",
      (layout.titles > 0) -> s"title lines skipped: ${layout.titles}"
    ).collect { case (true, note) => note }
  }
}

private[job] object CsvInput {
  private val Malformed = "sluice_malformed"
  private val HeaderSearchLines = 20

  /** RFC 4180, as spreadsheets and pandas write it. Spark's own default breaks a cell at a quote. */
  private val Dialect = Map("header" -> "true", "escape" -> "\"")

  def read(spark: SparkSession, arguments: Arguments): Input = new CsvInput(spark, arguments, multiLine = true).read()

  private def firstOfEachFile(lines: Iterator[Row]): Iterator[(String, String)] = {
    val seen = mutable.Set.empty[String]
    lines.collect { case Row(file: String, line: String) => file -> line }.filter { case (file, _) => seen.add(file) }
  }
}
