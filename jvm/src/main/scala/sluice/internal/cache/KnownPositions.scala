package sluice.internal.cache

/** The positions in the segments that this process has lately written or searched. A segment never changes, so a stream
  * need not open any to learn that its rows are new.
  */
private[cache] object KnownPositions {
  private val MostBytes = 32L << 20
  private val EntryBytes = 256L

  private val byName = new java.util.LinkedHashMap[String, Array[Long]](16, 0.75f, true)
  private var bytes = 0L

  /** In order, or null. */
  def of(segment: Segment): Array[Long] = synchronized(byName.get(segment.path.getName))

  def remember(segment: Segment, positions: Array[Long]): Unit = synchronized {
    if (byName.put(segment.path.getName, positions) == null) bytes += sizeOf(positions)
    val eldest = byName.values.iterator
    while (bytes > MostBytes) {
      bytes -= sizeOf(eldest.next())
      eldest.remove()
    }
  }

  private def sizeOf(positions: Array[Long]) = EntryBytes + 8L * positions.length
}
