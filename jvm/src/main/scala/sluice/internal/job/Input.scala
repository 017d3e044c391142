package sluice.internal.job

import scala.util.Try

import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.col

import sluice.internal.options.refuse

/** @param features
  *   as `select` takes them
  * @param notes
  *   what the summary says about the reading
  */
private[job] final case class Input(rows: DataFrame, features: Vector[String], notes: Seq[String])

private[job] object Input {
  val DefaultFeatures: Vector[String] = Vector("features", "vector")

  def read(spark: SparkSession, arguments: Arguments): Input = {
    val location = arguments.input
    if (location.is("csv")) CsvInput.read(spark, arguments)
    else {
      val rows = if (location.is("json")) readJson(spark, location) else load(spark, location, Map.empty)
      Input(
        rows,
        featureNames(rows, arguments).map(name => if (rows.columns.contains(name)) quoted(name) else name),
        Nil
      )
    }
  }

  /** The features as the input spells them. A name that is no column of its own may be a field of one. */
  def featureNames(rows: DataFrame, arguments: Arguments): Vector[String] = {
    val columns = rows.columns
    def own(name: String) = columns.find(_ == name).orElse(columns.find(_.equalsIgnoreCase(name)))
    def listed = s"The columns of ${arguments.input} are: ${columns.mkString(", ")}."
    arguments.features.fold {
      Vector(DefaultFeatures.flatMap(own).headOption.getOrElse {
        refuse(s"Name the model's inputs with --features, since no column is called features or vector. $listed")
      })
    } {
      _.map { name =>
        own(name).orElse(Try(rows.select(col(name))).toOption.map(_ => name)).getOrElse {
          refuse(s"There is no column '$name' for --features. $listed")
        }
      }
    }
  }

  def quoted(name: String): String = if (name.exists("`.*".contains(_))) s"`${name.replace("`", "``")}`" else name

  private def load(spark: SparkSession, location: Location, defaults: Map[String, String]): DataFrame = {
    val reader = spark.read.options(defaults ++ location.options)
    location.table.fold(
      location.path.fold(reader.format(location.format.get).load())(reader.format(location.format.get).load)
    ) {
      reader.table
    }
  }

  // Left to itself, Spark turns a line that it cannot parse into a row of nulls, which a model would score.
  private def readJson(spark: SparkSession, location: Location): DataFrame = {
    val Unparsed = "sluice_unparsed"
    val rows = load(spark, location, Map("columnnameofcorruptrecord" -> Unparsed))
    if (rows.columns.contains(Unparsed)) {
      def line = rows.rdd.map(_.getAs[String](Unparsed)).filter(_ != null)
      val shown = if (rows.columns.length == 1) "" else line.take(1).map(text => s": ${text.take(100)}").mkString
      refuse(
        s"$location has a line that is not one JSON object$shown. Mend it or, if objects span several lines, add " +
          "--read-option multiLine=true."
      )
    }
    rows
  }
}
