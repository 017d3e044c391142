package sluice.internal.options

import java.util.Locale

import scala.annotation.tailrec

import sluice.internal.wire

/** The kinds of value that only protocols' options have. */
private[sluice] object ProtocolKinds {
  final case class Tensor(name: String, datatype: Option[String], shape: Vector[Long]) {
    def toWire: wire.InputTensorT = {
      val message = new wire.InputTensorT
      message.setName(name)
      datatype.foreach(message.setDatatype)
      message.setShape(shape.toArray)
      message
    }
  }

  private val Datatype = "(?i:BOOL|U?INT(?:8|16|32|64)|FP(?:16|32|64)|BF16|BYTES)"
  private val Dimension = """\s*(?:-1|[1-9]\d{0,8})\s*"""
  private val TensorText = raw"""\s*([^\s,\[\]]+)(?:\s+($Datatype))?\s*(?:\[($Dimension(?:,$Dimension)*)\])?\s*""".r

  val tensors: Kind[Vector[Tensor]] = new Kind(
    "a list of different names, each with an optional datatype and shape, such as x FP32 [-1,4], id INT64",
    text => {
      val parts = text.split(""",(?![^\[]*\])""", -1).toVector
      val found = parts.collect { case TensorText(name, datatype, shape) =>
        val dimensions = Option(shape).toVector.flatMap(_.split(',')).map(_.trim.toLong)
        Tensor(name, Option(datatype).map(_.toUpperCase(Locale.ROOT)), dimensions)
      }
      Some(found).filter(_.map(_.name).distinct.size == parts.size)
    }
  )

  val path: Kind[Vector[String]] =
    new Kind("keys with dots between them", text => Some(text.split("\\.", -1).toVector).filter(_.forall(_.nonEmpty)))

  val jsonObject: Kind[String] =
    new Kind("""a JSON object, such as {"threshold": 0.5}""", text => Some(text).filter(isJsonObject))

  // The driver has no JSON parser that it can count on. Each text becomes a quote and each other value a zero, from the
  // inside out, and valid JSON leaves a single zero.
  private def isJsonObject(text: String): Boolean = {
    @tailrec def reduced(shape: String): String = {
      val next = shape.replaceAll("""\[(?:["0](?:,["0])*+)?\]|\{(?:":["0](?:,":["0])*+)?\}""", "0")
      if (next == shape) shape else reduced(next)
    }
    val texts = """"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\[u]\p{XDigit}{4})*+""""
    val scalars = """-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null"""
    val hasOpenQuote = text.replaceAll(texts, "").contains('"')
    val shape = text.replaceAll(texts, "\"").replaceAll(scalars, "0").replaceAll("[ \t\r\n]", "")
    text.startsWith("{") && !hasOpenQuote && reduced(shape) == "0"
  }
}
