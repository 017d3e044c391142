package sluice.internal.frame

import org.apache.spark.sql.Dataset
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types._

import sluice.internal.options.{refuse, FailureOptions, FrameOptions, Settings}
import sluice.internal.protocol.{InputColumn, Protocols, Timestamps}

/** Resolves feature names on the driver, and refuses what the protocol cannot carry. */
private[sluice] object FeatureResolver {
  def resolve(rows: Dataset[_], columns: Vector[String], settings: Settings): Vector[Feature] = {
    if (columns.isEmpty) refuse("There are no features. Name at least one column.")
    columns.find(_.endsWith("*")).foreach(star => refuse(s"'$star' is not one column. Name each feature."))
    val own = rows.columns
    val found = columns.zip(rows.select(columns.map(col): _*).schema).map { case (column, resolved) =>
      // Spark spells a column as it was asked for, but a model knows it by the table's own spelling.
      val name = own.find(_ == resolved.name).orElse(own.find(_.equalsIgnoreCase(column.replace("`", ""))))
      Feature.of(column, resolved.dataType, name.getOrElse(resolved.name))
    }
    val protocol = Protocols.of(settings)
    val features = withOptions(found, settings).map(withClock(_, protocol.timestamps, rows))
    for (feature <- features if !protocol.carries(feature.field))
      refuse(
        s"The feature '${feature.column}' is ${feature.dataType.simpleString}, which the protocol ${protocol.name} " +
          s"cannot send. ${cure(feature.dataType)} Or set protocol to one that can, such as json."
      )
    protocol.checkInputs(features.map(f => InputColumn(f.column, f.dataType.simpleString, f.field)), settings)
    // Nothing is left to score where the only feature is a null list.
    val refusesNulls =
      !settings.skipsNulls && (!protocol.sendsNulls || (features.size == 1 && features.head.field.list))
    if (refusesNulls) features.map(feature => feature.copy(field = feature.field.copy(required = true))) else features
  }

  def hasText(rows: Dataset[_], columns: Vector[String]): Boolean =
    rows.select(columns.map(col): _*).schema.exists(_.dataType.isInstanceOf[StringType])

  private def cure(dataType: DataType): String = dataType match {
    case _: StructType => "List its fields as features, each as COLUMN.FIELD."
    case ArrayType(_: ArrayType, _) => "Make it one list with flatten."
    case BinaryType => "Make it text with base64."
    case _ => "Select its parts as columns, or make it text with to_json."
  }

  private def withClock(feature: Feature, timestamps: Timestamps, rows: Dataset[_]): Feature =
    if (!feature.holdsTimestamps || timestamps == Timestamps.InUtc) feature
    else
      feature.copy(
        field = feature.field.copy(twoClocks = timestamps == Timestamps.BothWays),
        zone = Some(ValueText.zoneOf(rows.sparkSession))
      )

  private def withOptions(features: Vector[Feature], settings: Settings): Vector[Feature] = {
    def named(option: String, name: String): Feature = {
      def spelled(same: String => Boolean) = features.find(f => same(f.column) || same(f.field.name))
      spelled(_ == name).orElse(spelled(_.equalsIgnoreCase(name))).getOrElse {
        refuse(s"The option $option names '$name', but the features are ${features.map(_.column).mkString(", ")}.")
      }
    }
    val renamed = settings.family(FrameOptions.sendAs).map { case (name, sent) => named("sendAs", name) -> sent }.toMap
    val required = settings(FailureOptions.required).map(named("required", _)).toSet
    features.map { feature =>
      val name = renamed.getOrElse(feature, feature.field.name)
      feature.copy(field = feature.field.copy(name = name, required = required(feature)))
    }
  }
}
