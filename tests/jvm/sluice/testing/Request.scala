package sluice.testing

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.UTF_8

/** A request to a [[ScriptedServer]].
  *
  * @param number
  *   counts the server's requests from 1
  * @param headers
  *   by lower-case name
  */
final class Request private[testing] (
    val number: Int,
    val method: String,
    val target: String,
    val headers: Map[String, String],
    readBody: () => Array[Byte]
) {

  /** Read on first use, so that a handler can answer while the client is still writing. */
  lazy val body: Array[Byte] = readBody()

  def text: String = new String(body, UTF_8)

  /** The rows of a `raw` body. */
  def rows(width: Int = Model.Width): Vector[Array[Float]] = {
    val floats = new Array[Float](body.length / 4)
    ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer.get(floats)
    floats.grouped(width).toVector
  }
}
