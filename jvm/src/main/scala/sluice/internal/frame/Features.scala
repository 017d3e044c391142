package sluice.internal.frame

import org.apache.spark.sql.Dataset
import org.apache.spark.sql.functions.col

import sluice.internal.wire
import sluice.internal.options.{FailureOptions, FrameOptions, ProtocolOptions, Settings}

/** Resolves feature names on the driver, and refuses what the protocol cannot carry. */
private[frame] object Features {
  def resolve(rows: Dataset[_], columns: Vector[String], settings: Settings): Vector[Feature] = {
    if (columns.isEmpty) refuse("There are no features. Name at least one column.")
    columns.find(_.endsWith("*")).foreach(star => refuse(s"'$star' is not one column. Name each feature."))
    val own = rows.columns
    val found = columns.zip(rows.select(columns.map(col): _*).schema).map { case (column, resolved) =>
      // Spark spells a column as it was asked for, but a model knows it by the table's own spelling.
      val name = own.find(_ == resolved.name).orElse(own.find(_.equalsIgnoreCase(column.replace("`", ""))))
      Feature.of(column, resolved.dataType, name.getOrElse(resolved.name))
    }
    val protocol = ProtocolOptions.protocolOf(settings)
    val features = withOptions(found, settings)
    checkCarried(features, protocol)
    features match {
      // Nothing is left to score where the only list or the only text to embed is null.
      case Vector(only) if only.field.list || protocol == "openai-embeddings" =>
        Vector(only.copy(field = only.field.copy(required = true)))
      case _ => features
    }
  }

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

  private def checkCarried(features: Vector[Feature], protocol: String): Unit = {
    def isText(feature: Feature) = feature.field.valueType == wire.Type.Text
    def typed(feature: Feature) = s"'${feature.column}' is ${feature.dataType.simpleString}"
    protocol match {
      case "raw" =>
        features.find(isText).foreach { text =>
          refuse(
            s"The feature ${typed(text)}, but the protocol raw carries only numbers. Convert the column to a number, " +
              "or set the option protocol to one that carries text, such as json, mlflow or kserve-v2."
          )
        }
      case "openai-embeddings" =>
        val rule = "The protocol openai-embeddings takes one string column"
        if (features.size > 1)
          refuse(s"$rule, but the features are ${features.map(_.column).mkString(", ")}. Join them with concat_ws.")
        features
          .find(f => !isText(f) || f.field.list)
          .foreach(f => refuse(s"$rule, but ${typed(f)}. Make it a string."))
      case _ =>
        features.groupBy(_.field.name).find(_._2.size > 1).foreach { case (name, same) =>
          refuse(
            s"The features ${same.map(_.column).mkString(" and ")} would both be sent as '$name'. " +
              "Leave one out, or rename it with the option sendAs.COLUMN."
          )
        }
    }
  }
}
