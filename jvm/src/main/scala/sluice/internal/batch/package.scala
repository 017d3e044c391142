package sluice.internal

import sluice.SluiceException

package object batch {
  private[batch] def closing[R <: AutoCloseable, T](resource: R)(use: R => T): T =
    try use(resource)
    finally resource.close()

  /** A failure that another attempt of the task would only meet again, perhaps hours later. */
  private[batch] def lasting(kind: String, status: Option[Int], message: String): SluiceException =
    new SluiceException(kind, status, message, isLasting = true)
}
