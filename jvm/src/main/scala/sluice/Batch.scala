package sluice

import java.time.Instant

/** A batch that was submitted to a provider's batch API, and has not been collected.
  *
  * @param id
  *   the provider's, or empty where the reply to its creation was lost
  * @param status
  *   the provider's word for it, such as `in_progress`, or `unknown`
  * @param hasEnded
  *   whether its answers can be collected without waiting
  * @param folder
  *   where the cache records it
  */
final class Batch private[sluice] (
    val id: String,
    val status: String,
    val hasEnded: Boolean,
    val rows: Long,
    val finishedRows: Long,
    val submittedAt: Instant,
    val folder: String
) extends Serializable {
  override def toString: String =
    s"Batch(id=$id, status=$status, hasEnded=$hasEnded, rows=$rows, finishedRows=$finishedRows, " +
      s"submittedAt=$submittedAt, folder=$folder)"
}
