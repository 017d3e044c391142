package sluice.internal

import sluice.SluiceException
import sluice.internal.host.Log

package object batch {
  private[batch] def closing[R <: AutoCloseable, T](resource: R)(use: R => T): T =
    try use(resource)
    finally resource.close()

  /** For work that no query fails for. */
  private[batch] def orWarn[T](otherwise: String)(work: => T): Option[T] =
    try Some(work)
    catch {
      case failure: SluiceException =>
        Log.warn(s"$otherwise: ${failure.getMessage}")
        None
    }

  /** A failure that another attempt of the task would only meet again, perhaps hours later. */
  private[batch] def lasting(kind: String, status: Option[Int], message: String): SluiceException =
    new SluiceException(kind, status, message, isLasting = true)
}
