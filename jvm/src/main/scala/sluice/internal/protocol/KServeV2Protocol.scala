package sluice.internal.protocol

import java.util.Locale

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{Kind, Settings}
import sluice.internal.protocol.SharedOptions._

/** The Open Inference Protocol, as KServe, Triton and MLServer speak it. */
private[sluice] object KServeV2Protocol extends Protocol("kserve-v2") {
  private val Datatype = "(?i:BOOL|U?INT(?:8|16|32|64)|FP(?:16|32|64)|BF16|BYTES)"
  private val Dimension = """\s*(?:-1|[1-9]\d{0,8})\s*"""
  private val Tensor = raw"""\s*([^\s,\[\]]+)(?:\s+($Datatype))?\s*(?:\[($Dimension(?:,$Dimension)*)\])?\s*""".r

  private val tensors = new Kind(
    "a list of different names, each with an optional datatype and shape, such as x FP32 [-1,4], id INT64",
    parseTensors
  )

  val inputTensors: ProtocolKey[Array[wire.InputTensorT]] = ProtocolKey("inputTensors", tensors)(
    "The name, datatype and shape of each input tensor of the model, such as `x FP32 [-1,4], id INT64`. If you leave " +
      "out a datatype or a shape, Sluice takes it from the model's metadata, or failing that from the feature."
  )(_.setInputTensors(_))

  override def urlPattern: Option[String] = Some(".*/v2/.+/infer/?")
  def options: Seq[ProtocolKey[_]] = Seq(outputName, params, rowFormat, missingValue, binary, inputTensors)
  override def timestamps: Timestamps = Timestamps.BothWays
  override def carries(field: Field): Boolean = !field.hasMembers

  override def checkOptions(settings: Settings): Unit = checkRowFormat(settings, name, "array", "columns")

  private def parseTensors(text: String): Option[Array[wire.InputTensorT]] = {
    val parts = text.split(""",(?![^\[]*\])""", -1)
    val found = parts.collect { case Tensor(tensorName, datatype, shape) =>
      val tensor = new wire.InputTensorT
      tensor.setName(tensorName)
      Option(datatype).map(_.toUpperCase(Locale.ROOT)).foreach(tensor.setDatatype)
      tensor.setShape(Option(shape).fold(Array.empty[Long])(_.split(',').map(_.trim.toLong)))
      tensor
    }
    Some(found).filter(_.map(_.getName).distinct.length == parts.length)
  }
}
