package sluice.internal.host

/** A map for any thread, which forgets all but the `most` keys that were used last. */
private[sluice] final class RecentlyUsed[V](most: Int) {
  private val values = new java.util.LinkedHashMap[String, V](16, 0.75f, true) {
    override def removeEldestEntry(eldest: java.util.Map.Entry[String, V]): Boolean = size > most
  }

  def apply(key: String)(first: => V): V = synchronized(values.computeIfAbsent(key, _ => first))
}
