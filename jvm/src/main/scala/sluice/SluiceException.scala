package sluice

/** Scoring has failed, and the stream has stopped reading and sending.
  *
  * @param kind
  *   the class of failure, such as `timeout` or `rejected`; docs/failures.md lists them
  * @param status
  *   the last HTTP status, if there was one
  */
final class SluiceException private[sluice] (
    val kind: String,
    val status: Option[Int],
    message: String,
    cause: Throwable = null,
    isLasting: Boolean = false,
    mayPass: Boolean = false
) extends RuntimeException(message, cause) {

  /** Whether another attempt of the task would end the same way. */
  private[sluice] def wouldRepeat: Boolean = (isLasting || SluiceException.LastingKinds(kind)) && !mayPass

  private[sluice] def saying(text: String): SluiceException =
    new SluiceException(kind, status, text, getCause, isLasting, mayPass)

  /** Spark quotes this in a job's failure, which is all that some clients get. The Python package reads it there. */
  override def toString: String = s"${super.toString} [kind: $kind${status.fold("")(", status: " + _)}]"

  // A driver that lacks this class would report an "UnknownReason", without the message.
  protected def writeReplace(): AnyRef = if (!SluiceException.travelsAsText.get) this
  else {
    val plain = new RuntimeException(toString)
    plain.setStackTrace(getStackTrace)
    plain
  }
}

private[sluice] object SluiceException {
  private val LastingKinds = Set("invalid", "error-ratio", "budget", "configuration")

  /** Set by each task that scores. Spark serializes a task's failure on the task's own thread. */
  val travelsAsText: ThreadLocal[Boolean] = ThreadLocal.withInitial[Boolean](() => false)
}
