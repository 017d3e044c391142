package sluice.internal.cache

import java.util.TreeSet

/** A few of a query's positions. Every query picks them by the same rule, so two that have many inputs in common are
  * all but sure to pick some of those.
  */
private[sluice] final class KeySample {
  import KeySample.Size

  private val least = new TreeSet[Long]
  private var bound = Long.MaxValue

  // Reversed, since the first bits may be those of a whole group of rows.
  def add(position: Long): Unit = keep(java.lang.Long.reverse(position))

  def addAll(other: Array[Long]): Unit = other.foreach(keep)

  def values: Array[Long] = {
    val all = Array.newBuilder[Long]
    least.forEach(all += _)
    all.result()
  }

  private def keep(value: Long): Unit = if (value < bound && least.add(value) && least.size > Size) {
    least.pollLast()
    bound = least.last
  }
}

private[cache] object KeySample {
  private val Size = 512
  private val LeastShare = 0.02

  /** Whether a query has enough of another's inputs to wait for it. A micro-batch must not wait for a backfill. */
  def sharesMuch(own: Array[Long], other: Array[Long]): Boolean = {
    val comparable = if (own.length < Size) other else other.filter(_ <= own.last)
    comparable.count(own.toSet) >= math.max(1, LeastShare * comparable.length)
  }
}
