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
) extends RuntimeException(message, cause)
