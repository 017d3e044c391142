package sluice.internal.text

import java.nio.ByteBuffer

/** Text from native code may quote a server's bytes, which FlatBuffers' own decoder would refuse. */
private[internal] object Utf8 {
  def apply(bytes: ByteBuffer): String = java.nio.charset.StandardCharsets.UTF_8.decode(bytes).toString
}
