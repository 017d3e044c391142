package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.options.{Key, Kind, Settings}

/** An option that a codec reads, with the way to put it into the codec's configuration. */
private[sluice] final class ProtocolKey[T] private (
    name: String,
    kind: Kind[T],
    default: Option[String],
    help: String,
    write: (wire.ProtocolConfigT, T) => Unit
) extends Key[T](name, kind, default, help, secret = false) {
  def copyTo(config: wire.ProtocolConfigT, settings: Settings): Unit = settings.get(this).foreach(write(config, _))
}

private[sluice] object ProtocolKey {
  def apply[T](name: String, kind: Kind[T], default: String = null)(help: String)(
      write: (wire.ProtocolConfigT, T) => Unit
  ): ProtocolKey[T] = new ProtocolKey(name, kind, Option(default), help, write)
}
