package sluice.internal.provider

import java.io.IOException
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Arrays

import scala.util.Try

import com.fasterxml.jackson.core.{JsonParser, JsonToken}
import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.databind.node.ObjectNode

/** A JSON value that is parsed one level at a time, so that a reply within it keeps its bytes. What is null, absent or
  * malformed reads as empty.
  *
  * @param bytes
  *   an object or a list as it was written, or the text of any other value
  */
private[internal] final class RawJson(val bytes: Array[Byte]) {
  private lazy val parts: Vector[(String, RawJson)] = {
    val parser = RawJson.mapper.getFactory.createParser(bytes)
    try if (Option(parser.nextToken()).exists(_.isStructStart)) partsIn(parser) else Vector.empty
    catch { case _: IOException => Vector.empty }
    finally parser.close()
  }

  def apply(name: String): RawJson = parts.collectFirst { case (`name`, value) => value }.getOrElse(RawJson.Empty)

  def items: Vector[RawJson] = parts.map(_._2)
  def isEmpty: Boolean = bytes.isEmpty
  def isList: Boolean = !isEmpty && bytes(0) == '['
  def text: String = new String(bytes, UTF_8)
  def number: Long = if (isEmpty) 0 else Try(text.toLong).getOrElse(0L)

  private def partsIn(parser: JsonParser) =
    Iterator.continually(parser.nextValue()).takeWhile(!_.isStructEnd).map(partAt(parser, _)).toVector

  private def partAt(parser: JsonParser, token: JsonToken): (String, RawJson) = {
    val name = parser.currentName
    if (token == JsonToken.VALUE_NULL) name -> RawJson.Empty
    else if (token.isScalarValue) name -> RawJson(parser.getText)
    else {
      val start = parser.currentTokenLocation.getByteOffset.toInt
      name -> new RawJson(Arrays.copyOfRange(bytes, start, parser.skipChildren().currentLocation.getByteOffset.toInt))
    }
  }
}

private[internal] object RawJson {
  private val mapper = new ObjectMapper
  private val Empty = new RawJson(Array.emptyByteArray)

  def apply(text: String): RawJson = new RawJson(text.getBytes(UTF_8))

  def newObject: ObjectNode = mapper.createObjectNode()
}
