package sluice.internal.frame

import org.apache.spark.sql.{Column, DataFrame, SparkSession}
import org.apache.spark.sql.types._

import sluice.internal.options.{refuse, CacheOptions, FailureOptions, FrameOptions, RoutingOptions, Settings}
import sluice.internal.protocol.{InputColumn, Protocols, Timestamps}
import sluice.internal.stream.{SettingsResolver, Substitutes}

/** Resolves features on the driver, and refuses what the protocol cannot carry. */
private[sluice] object FeatureResolver {

  /** @param columns
    *   each with what the user wrote for it
    */
  def inTable(rows: DataFrame, columns: Vector[(String, Column)]): Vector[Feature] = {
    for ((star, _) <- columns.find(_._1.endsWith("*"))) refuse(s"'$star' is not one column. Name each feature.")
    val own = rows.columns
    val selected = rows.select(columns.map(_._2): _*).schema
    if (selected.size != columns.size) refuse("A feature must be one column. Name each of them.")
    columns.map(_._1).zip(selected).map { case (column, resolved) =>
      // Spark spells a column as it was asked for, but a model knows it by the table's own spelling.
      val name = own.find(_ == resolved.name).orElse(own.find(_.equalsIgnoreCase(column.replace("`", ""))))
      Feature.of(column, resolved.dataType, name.getOrElse(resolved.name))
    }
  }

  /** Joins a scorer's URLs and options with its features and the session's configuration. Beside the spec, it gives the
    * index in `found` of each feature that is sent, and then of the others.
    */
  def spec(
      urls: Vector[String],
      chosen: Map[String, String],
      found: Vector[Feature],
      session: SparkSession
  ): (FrameSpec, Vector[Int]) = {
    if (found.isEmpty) refuse("There are no features. Name at least one column.")
    def hasText(sent: Vector[Feature]) = sent.exists(_.dataType.isInstanceOf[StringType])
    def settingsFor(sent: Vector[Feature]) = SettingsResolver.resolve(urls, chosen, session.conf.getAll, hasText(sent))
    val forAll = settingsFor(found)
    val onlyInKey = if (CacheOptions.needKeys(forAll)) forAll(CacheOptions.cacheBy) else Vector.empty
    val (unsent, sent) = found.indices.toVector.partition(i => onlyInKey.exists(named(found, "cacheBy", _) eq found(i)))
    if (sent.isEmpty) refuse("The option cacheBy names every feature, which leaves none to send. Add the model's own.")
    val general = if (unsent.isEmpty) forAll else settingsFor(sent.map(found))
    val (Deployment(settings, features), output) = joined(general, sent.map(found), session)
    val steps = Substitutes
      .steps(settings, hasText(features))
      .map(_.map { own =>
        RoutingOptions.within(own.deployment)(joined(own, sent.map(found), session)._1)
      })
    FrameSpec(settings, features, output, unsent.map(found), steps) -> (sent ++ unsent)
  }

  private def joined(general: Settings, sent: Vector[Feature], session: SparkSession): (Deployment, Output) = {
    val features = resolve(sent, general, session)
    val defaults = general.defaults ++ Protocols.of(general).defaultsFor(features.map(_.field))
    val settings = general.copy(defaults = defaults)
    Deployment(settings, features) -> Output.resolve(settings, ValueText.zoneOf(session))
  }

  private def resolve(found: Vector[Feature], settings: Settings, session: SparkSession): Vector[Feature] = {
    val protocol = Protocols.of(settings)
    val features = withOptions(found, settings).map(withClock(_, protocol.timestamps, session))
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

  private def cure(dataType: DataType): String = dataType match {
    case _: StructType => "List its fields as features, each as COLUMN.FIELD."
    case ArrayType(_: ArrayType, _) => "Make it one list with flatten."
    case BinaryType => "Make it text with base64."
    case _ => "Select its parts as columns, or make it text with to_json."
  }

  private def withClock(feature: Feature, timestamps: Timestamps, session: SparkSession): Feature =
    if (!feature.holdsTimestamps || timestamps == Timestamps.InUtc) feature
    else
      feature.copy(
        field = feature.field.copy(twoClocks = timestamps == Timestamps.BothWays),
        zone = Some(ValueText.zoneOf(session))
      )

  private def named(features: Vector[Feature], option: String, name: String): Feature = {
    // A call knows a column without its backticks and its table's name.
    val bare =
      if (name.endsWith("`")) name.init.split('`').lastOption.mkString else name.split('.').lastOption.mkString
    def spelled(same: String => Boolean) = features.find(f => same(f.column) || same(f.field.name))
    spelled(_ == name).orElse(spelled(_.equalsIgnoreCase(name))).orElse(spelled(_.equalsIgnoreCase(bare))).getOrElse {
      refuse(s"The option $option names '$name', but the features are ${features.map(_.column).mkString(", ")}.")
    }
  }

  private def withOptions(features: Vector[Feature], settings: Settings): Vector[Feature] = {
    val renamed =
      settings.family(FrameOptions.sendAs).map { case (name, sent) => named(features, "sendAs", name) -> sent }.toMap
    val required = settings(FailureOptions.required).map(named(features, "required", _)).toSet
    features.map { feature =>
      val name = renamed.getOrElse(feature, feature.field.name)
      feature.copy(field = feature.field.copy(name = name, required = required(feature)))
    }
  }
}
