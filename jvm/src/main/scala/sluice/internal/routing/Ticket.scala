package sluice.internal.routing

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** One row, from when it is read until it is emitted.
  *
  * @param row
  *   a copy, with its features and all that waits for its score
  * @param key
  *   in the cache, or null
  */
private[sluice] final class Ticket(val row: UnsafeRow, val key: Array[Byte] = null) {

  /** What the cache has for it, by step. */
  var stored: Map[Int, Outcome] = Map.empty

  /** An earlier row with the same input, or null. */
  var original: Ticket = _

  /** Null until it has its score or its error. */
  var result: Outcome = _

  /** Its place among the task's rows. */
  private[routing] var index = 0L

  /** Of the deployments that have failed it. */
  private[routing] var last: Outcome = _
  private[routing] var tried = Set.empty[Lane]

  /** The step that was down and has not tried it, if it has gone on for that reason. */
  private[routing] var passedOver = Option.empty[Int]

  private[routing] def isDone: Boolean = result != null || original != null

  private[routing] def bytes: Long = Ticket.Overhead + row.getSizeInBytes + (if (result == null) 0 else result.bytes)
}

private object Ticket {
  private val Overhead = 512L
}
