package sluice.internal.frame

import org.apache.spark.sql.Dataset
import org.apache.spark.sql.types.{StructField, StructType}

import sluice.Scorer
import sluice.internal.{wire, Field, StreamPlan}
import sluice.internal.options.{ProtocolOptions, Settings}

/** All that the driver decides about scoring a DataFrame. Equal specs let Spark reuse a cache or a shuffle. */
private[sluice] final case class FrameSpec(settings: Settings, features: Vector[Feature], output: Output) {

  /** Where `raw` gets only float or only double scalars, they go as one list, which is already the request's layout. */
  val packed: Option[Field] = {
    val fields = features.map(_.field)
    val valueType = fields.head.valueType
    val packs = ProtocolOptions.protocolOf(settings) == "raw" && fields.size > 1 &&
      (valueType == wire.Type.Float32 || valueType == wire.Type.Float64) &&
      fields.forall(field => field.valueType == valueType && !field.list && !field.required)
    if (packs) Some(Field(s"${fields.head.name} ... ${fields.last.name}", valueType, list = true)) else None
  }

  def plan: StreamPlan = StreamPlan(
    settings,
    inputs = packed.fold(features.map(_.field))(Vector(_)),
    outputs = output.fields,
    ordered = true,
    keepFailedRows = settings.keepsFailedRows
  )

  /** The score, and the error where failed rows are kept. */
  def added(outputCol: String): StructType = {
    val error = if (settings.keepsFailedRows) Seq(StructField(s"${outputCol}_error", Output.ErrorType)) else Nil
    StructType(StructField(outputCol, output.dataType) +: error)
  }

  /** Plans show this, so it must hold no secret. */
  override def toString: String = settings.toString
}

private[sluice] object FrameSpec {
  def apply(rows: Dataset[_], scorer: Scorer, features: Vector[String]): FrameSpec = {
    if (rows.getClass.getName.contains(".connect."))
      refuse("Sluice runs inside Spark's executors, which a Spark Connect client cannot reach. Use spark-submit.")
    val settings = Settings.resolve(scorer.urls, scorer.chosen, rows.sparkSession.conf.getAll)
    FrameSpec(settings, Features.resolve(rows, features, settings), Output.resolve(settings))
  }
}
