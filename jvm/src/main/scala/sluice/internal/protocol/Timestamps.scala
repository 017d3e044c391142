package sluice.internal.protocol

/** How a protocol takes a `timestamp`. */
private[sluice] sealed trait Timestamps

private[sluice] object Timestamps {
  case object InUtc extends Timestamps

  /** In the session's time zone and without its name, as `toPandas` gives them. */
  case object OnWallClock extends Timestamps

  /** Both, for a codec that learns from the server which it needs. */
  case object BothWays extends Timestamps
}
