package sluice.testing

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.{ISO_8859_1, UTF_8}

/** The bytes that a [[ScriptedServer]] writes, and what it does with the connection afterwards. */
final case class Reply(bytes: Array[Byte], after: Reply.After = Reply.KeepAlive) {
  def thenClose: Reply = copy(after = Reply.Close)
  def thenStall: Reply = copy(after = Reply.Stall)

  /** Sent without reading the rest of the request, after which the connection is closed. */
  def early: Reply = copy(after = Reply.CloseUnread)

  def without(lastBytes: Int): Reply = copy(bytes = bytes.dropRight(lastBytes))
  def ++(next: Reply): Reply = next.copy(bytes = bytes ++ next.bytes)
}

object Reply {
  sealed trait After
  case object KeepAlive extends After
  case object Close extends After
  case object CloseUnread extends After
  case object HoldUnread extends After

  /** Says no more, until the client gives up. */
  case object Stall extends After

  def raw(text: String): Reply = Reply(text.getBytes(ISO_8859_1))

  val stall: Reply = raw("").thenStall
  val hangUp: Reply = raw("").thenClose

  def http(status: Int, body: Array[Byte], headers: (String, String)*): Reply = {
    val lines = (headers :+ ("Content-Length" -> body.length.toString)).map { case (name, value) =>
      s"$name: $value\r\n"
    }
    raw(s"HTTP/1.1 $status Scripted\r\n${lines.mkString}\r\n") ++ Reply(body)
  }

  def text(status: Int, body: String, headers: (String, String)*): Reply =
    http(status, body.getBytes(UTF_8), headers: _*)

  def json(body: String): Reply = text(200, body, "Content-Type" -> "application/json")

  def scores(values: Seq[Float], headers: (String, String)*): Reply = http(200, floats(values), headers: _*)

  def chunked(body: Array[Byte], chunkSize: Int): Reply = {
    val chunks = body.grouped(chunkSize).map(chunk => raw(f"${chunk.length}%x\r\n") ++ Reply(chunk) ++ raw("\r\n"))
    chunks.foldLeft(raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"))(_ ++ _) ++ raw("0\r\n\r\n")
  }

  def floats(values: Seq[Float]): Array[Byte] =
    values.foldLeft(ByteBuffer.allocate(4 * values.size).order(ByteOrder.LITTLE_ENDIAN))(_.putFloat(_)).array
}
