package sluice.internal.frame

import org.apache.spark.sql.{Column, DataFrame}
import org.apache.spark.sql.functions.unix_micros
import org.apache.spark.sql.types.TimestampType

import sluice.SluiceException

/** A table, and how to score it.
  *
  * @param columns
  *   one for each of the spec's features and then for each that is unsent, as [[Feature.read]] gives it
  */
private[sluice] final case class ScoringInput(rows: DataFrame, columns: Vector[Column], spec: FrameSpec, route: Route) {

  /** Timestamps come as numbers, because the `java.sql.Timestamp` of a `Row` shifts old ones to another calendar. */
  def rowColumns: Vector[Column] = columns.zip(spec.features).zipWithIndex.map { case ((column, feature), i) =>
    SparkTypes.convert(column, feature.dataType) { case TimestampType => unix_micros(_) }.as(ScoringInput.nameOf(i))
  }

  def featureRows: DataFrame = rows.select(rowColumns: _*)

  /** Each deployment by itself, with its name above its text where there are several. */
  def forEachDeployment(heading: String)(describe: ScoringInput => String): String = spec.deployments match {
    case Seq(only) => describe(copy(spec = only))
    case all =>
      val texts = all.map { own =>
        try s"$heading${own.deployment}\n${describe(copy(spec = own))}"
        catch {
          case e: SluiceException => throw new SluiceException(e.kind, e.status, s"${own.deployment}: ${e.getMessage}")
        }
      }
      texts.mkString("\n\n")
  }

  def rowForm: RowForm[_] = route.rowForm(this)
}

private[sluice] object ScoringInput {
  def nameOf(feature: Int): String = s"sluice_feature_$feature"
}
