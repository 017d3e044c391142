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
    else if (location.is("json")) JsonInput.read(spark, arguments)
    else of(load(spark, location, Map.empty), arguments)
  }

  /** For rows that have their own types. */
  def of(rows: DataFrame, arguments: Arguments): Input =
    Input(rows, featureNames(rows, arguments).map(name => if (rows.columns.contains(name)) quoted(name) else name), Nil)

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

  def load(spark: SparkSession, location: Location, defaults: Map[String, String]): DataFrame = {
    val reader = spark.read.options(defaults ++ location.options)
    location.table.fold(
      location.path.fold(reader.format(location.format.get).load())(reader.format(location.format.get).load)
    ) {
      reader.table
    }
  }
}
