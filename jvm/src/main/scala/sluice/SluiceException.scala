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
    cause: Throwable = null
) extends RuntimeException(message, cause) {

  /** Spark quotes this in a job's failure, which is all that some clients get. The Python package reads it there. */
  override def toString: String = s"${super.toString} [kind: $kind${status.fold("")(", status: " + _)}]"

  // A driver that lacks this class would report an "UnknownReason", without the message.
  protected def writeReplace(): AnyRef = if (!SluiceException.travelsAsText) this
  else {
    val plain = new RuntimeException(toString)
    plain.setStackTrace(getStackTrace)
    plain
  }
}

private[sluice] object SluiceException {

  /** It holds for a class loader's whole life, as that has the jar either from the start or by way of a session. */
  @volatile var travelsAsText = false
}
