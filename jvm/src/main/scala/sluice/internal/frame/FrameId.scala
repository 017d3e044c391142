package sluice.internal.frame

import java.util.UUID

/** Tells one scored DataFrame from the next, so that a cache can give it the same rows at each action. Any two are
  * equal, since Spark must still see that two calls are the same.
  */
private[sluice] final class FrameId extends Serializable {

  /** When it was first asked for, which the first action does. In milliseconds. */
  lazy val firstAction: Long = System.currentTimeMillis

  lazy val name: String = s"$firstAction-${UUID.randomUUID}"

  override def equals(other: Any): Boolean = other.isInstanceOf[FrameId]
  override def hashCode: Int = 0
}
