package sluice.internal.engine

/** What the process holds now. `connections` includes the `idleConnections` that wait in a pool. */
final case class Gauges(streams: Long, requests: Long, connections: Long, idleConnections: Long, bytes: Long)
