package sluice.internal.frame

import org.apache.spark.sql.types.{StructField, StructType}

import sluice.internal.wire
import sluice.internal.columns.{Details, Field}
import sluice.internal.options.{refuse, CacheOptions, FailureOptions, FrameOptions, RoutingOptions, Settings}
import sluice.internal.protocol.{Confidence, Protocols, SharedOptions}
import sluice.internal.stream.{OptionTable, StreamPlan}

/** What differs between the deployments and the fallbacks of one scorer. */
private[sluice] final case class Deployment(settings: Settings, features: Vector[Feature])

/** All that the driver decides about scoring a DataFrame. Equal specs let Spark reuse a cache or a shuffle.
  *
  * @param unsent
  *   the features that `cacheBy` names. Their columns follow those of the others.
  * @param steps
  *   the scorer and each fallback, each with its deployments. Empty for a scorer that needs no routing.
  * @param isPreview
  *   a limit wants so few rows that none should wait for a shuffle
  */
private[sluice] final case class FrameSpec(
    settings: Settings,
    features: Vector[Feature],
    output: Output,
    unsent: Vector[Feature] = Vector.empty,
    steps: Vector[Vector[Deployment]] = Vector.empty,
    frame: FrameId = new FrameId,
    isStream: Boolean = false,
    startsSmall: Boolean = false,
    isPreview: Boolean = false
) {

  /** Scalars that are all floats or all doubles go as one list, where that is already the request's layout. A null
    * becomes NaN there, so not where nulls matter.
    */
  val packed: Option[Field] = {
    val fields = features.map(_.field)
    val valueType = fields.head.valueType
    val packs = Protocols.of(settings).packsScalars && fields.size > 1 && !settings.skipsNulls &&
      (valueType == wire.Type.Float32 || valueType == wire.Type.Float64) &&
      fields.forall(field => field.valueType == valueType && !field.list && !field.required)
    if (packs) Some(Field.listOf(s"${fields.head.name} ... ${fields.last.name}", valueType)) else None
  }

  /** Without `headers` unless they are asked for, since Spark cannot group or compare rows that hold a map. */
  def detailsField: Field =
    if (settings.isSet(FrameOptions.replyHeaders)) Details.field
    else Details.field.copy(children = Details.field.children.filter(_.name != "headers"))

  def detailsType: StructType = StructType(detailsField.children.map(m => StructField(m.name, Fields.typeOf(m))))

  val hasDetails: Boolean =
    settings(FrameOptions.details) || settings.isSet(FrameOptions.replyHeaders) || Confidence.isShown(settings)

  def isRouted: Boolean = steps.nonEmpty

  def deploymentsOf(step: Int): Vector[FrameSpec] =
    steps(step).map(own => copy(settings = own.settings, features = own.features, steps = Vector.empty))

  /** Of all steps. A scorer that stands alone is its only one. */
  def deployments: Vector[FrameSpec] = if (isRouted) steps.indices.toVector.flatMap(deploymentsOf) else Vector(this)

  def deployment: String = if (settings.deployment.isEmpty) RoutingOptions.Primary else settings.deployment

  private val leastConfidences = steps.map(step => Confidence.least(step.head.settings))

  def minConfidenceOf(step: Int): Option[Double] = if (isRouted) leastConfidences(step) else None

  /** With each row's error and details, for a caller that judges them itself. */
  def keepingAll: FrameSpec = {
    val all = Map(FailureOptions.onError.name -> "keep", FailureOptions.maxErrorRatio.name -> "1")
    def keeping(own: Settings) = own.copy(values = own.values ++ all + (FrameOptions.details.name -> "true"))
    copy(settings = keeping(settings), steps = steps.map(_.map(own => own.copy(settings = keeping(own.settings)))))
  }

  def needsKeys: Boolean = CacheOptions.needKeys(settings)

  def plan: StreamPlan = StreamPlan(
    settings,
    inputs = packed.fold(features.map(_.field))(Vector(_)),
    outputs = output.fields,
    ordered = true,
    keepFailedRows = settings.keepsFailedRows,
    skipNulls = settings.skipsNulls,
    startsSmall = startsSmall,
    details = hasDetails || Confidence.isAsked(settings)
  )

  /** The score, the error where failed rows are kept, and the details where they are asked for. */
  def added(outputCol: String): StructType = {
    val error = if (settings.keepsFailedRows) Seq(StructField(s"${outputCol}_error", Output.ErrorType)) else Nil
    val details = if (hasDetails) Seq(StructField(s"${outputCol}_details", detailsType)) else Nil
    StructType(StructField(outputCol, output.written) +: (error ++ details))
  }

  /** For a method that sends rows which the job will send too. */
  def requireRepeatable(method: String): Unit =
    if (!settings(FailureOptions.repeatable))
      refuse(
        s"$method would send rows, and this scorer's requests are not repeatable. Use preview, which sends nothing."
      )
    else if (settings.get(SharedOptions.method).contains("DELETE"))
      refuse(s"$method would send rows, and so delete what they name. Use preview, which sends nothing.")

  /** Plans show this, so it must hold no secret. */
  override def toString: String = (settings.urls.map(_.display) ++ OptionTable.shown(settings.values)).mkString(", ")
}
