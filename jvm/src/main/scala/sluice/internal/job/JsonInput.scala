package sluice.internal.job

import java.io.{InputStream, InputStreamReader}
import java.net.URI
import java.util.Locale

import com.fasterxml.jackson.core.{JsonFactoryBuilder, JsonParser}
import com.fasterxml.jackson.core.json.JsonReadFeature
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.io.compress.CompressionCodecFactory
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.{ArrayType, DataType, StringType}
import org.apache.spark.util.SerializableConfiguration

import sluice.internal.job.JsonProfile.FieldPath
import sluice.internal.options.refuse
import sluice.internal.protocol.Protocols

/** Reads JSON that has one object on each line, or one array of objects in each file. */
private[job] final class JsonInput private (spark: SparkSession, arguments: Arguments) {
  import JsonInput._

  private val location = arguments.input

  private def read(): Input = {
    val input = Input.of(parsedRows(), arguments)
    refuseMixedKinds(input)
    input
  }

  private def load(multiLine: Boolean): DataFrame =
    Input.load(spark, location, Map("columnnameofcorruptrecord" -> Unparsed, "multiline" -> multiLine.toString))

  // Left to itself, Spark turns what it cannot parse into a row of nulls, which a model would score. With multiLine it
  // also drops all that follows a file's first value.
  private def parsedRows(): DataFrame = {
    val first = load(multiLine = false)
    lazy val layout = profile(first, Set.empty)
    val stated = location.options.get("multiline").map(_.equalsIgnoreCase("true"))
    val spansLines = stated.getOrElse(first.columns.contains(Unparsed) && (layout.hasArray || layout.flaw.isEmpty))
    if (spansLines && !location.options.contains("mode")) layout.flaw.foreach(flaw => refuse(s"$flaw. $Layouts"))
    val rows = if (spansLines && stated.isEmpty) load(multiLine = true) else first
    if (rows.columns.contains(Unparsed)) {
      def line = rows.rdd.map(_.getAs[String](Unparsed)).filter(_ != null)
      val shown = if (rows.columns.length == 1) "" else line.take(1).map(text => s": ${text.take(100)}").mkString
      refuse(
        s"$location has ${if (spansLines) "invalid JSON" else "a line that is not one JSON object"}$shown. $Layouts"
      )
    }
    rows
  }

  // Spark makes text of a field whose values differ in kind, and a model would take that without a word.
  private def refuseMixedKinds(input: Input): Unit = {
    val types = input.rows.select(input.features.map(col): _*).schema.map(_.dataType)
    val texts = input.features.zip(types).collect { case (feature, dataType) if isText(dataType) => feature }
    val asked = arguments.featureTypes.keySet.map { name =>
      texts.find(shown(_).equalsIgnoreCase(name)).getOrElse {
        refuse(s"--feature-type names '$name', which is not a feature with text in it. Leave that flag out.")
      }
    }
    val settings = arguments.scorer.settings
    val doubtful = texts.filterNot(text => asked(text) || Protocols.of(settings).prefersText(shown(text), settings))
    if (doubtful.nonEmpty) {
      val found = profile(input.rows, doubtful.map(pathOf).toSet)
      for (feature <- doubtful; (one, other) <- found.clash(pathOf(feature)))
        refuse(
          s"The feature '${shown(feature)}' holds ${one.shown} on line ${one.line} of ${one.file}, but ${other.shown} " +
            s"on line ${other.line}${if (other.file == one.file) "" else s" of ${other.file}"}. Write numbers without " +
            "quotes, and null for a missing value. If the model takes this column as text, add " +
            s"--feature-type '${shown(feature)}=string'."
        )
    }
  }

  private def profile(rows: DataFrame, features: Set[FieldPath]): JsonProfile = {
    val context = spark.sparkContext
    val hadoop = context.broadcast(new SerializableConfiguration(spark.sessionState.newHadoopConf()))
    val encoding = location.options.get("encoding").orElse(location.options.get("charset"))
    context
      .parallelize(rows.inputFiles.toVector.sorted)
      .map(file => profileOf(new Path(new URI(file)), hadoop.value.value, encoding, features))
      .collect()
      .foldLeft(JsonProfile())(_.merge(_))
  }
}

private[job] object JsonInput {
  private val Unparsed = "sluice_unparsed"
  private val Layouts = "Write one object on each line, or one array of objects in each file."
  private val Key = """`((?:[^`]|``)*)`|[^.]+""".r

  // Spark's options decide what is allowed, so this takes all of it.
  private val Lenient = JsonReadFeature.values.foldLeft(new JsonFactoryBuilder)(_.enable(_)).build()

  def read(spark: SparkSession, arguments: Arguments): Input = new JsonInput(spark, arguments).read()

  private def isText(dataType: DataType): Boolean = dataType match {
    case ArrayType(element, _) => isText(element)
    case other => other == StringType
  }

  private def keysOf(feature: String): Vector[String] =
    Key.findAllMatchIn(feature).map(key => Option(key.group(1)).fold(key.matched)(_.replace("``", "`"))).toVector

  private def pathOf(feature: String): FieldPath = keysOf(feature).map(_.toLowerCase(Locale.ROOT))
  private def shown(feature: String): String = keysOf(feature).mkString(".")

  private def profileOf(file: Path, hadoop: Configuration, encoding: Option[String], features: Set[FieldPath]) = {
    val stored: InputStream = file.getFileSystem(hadoop).open(file)
    try {
      val bytes = Option(new CompressionCodecFactory(hadoop).getCodec(file)).fold(stored)(_.createInputStream(stored))
      val parser: JsonParser =
        encoding.fold(Lenient.createParser(bytes))(name => Lenient.createParser(new InputStreamReader(bytes, name)))
      try JsonProfile.of(file.toString, parser, features)
      finally parser.close()
    } finally stored.close()
  }
}
