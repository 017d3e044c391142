package sluice.internal.provider

import java.io.File

import sluice.internal.provider.ProviderClient.Reply
import sluice.internal.options.Settings
import sluice.internal.protocol.{BatchRoute, Protocols}

/** One kind of batch API. Batches are named by the provider's ids, and a `name` is Sluice's own for one. */
private[internal] trait Provider {
  import Provider._

  def client: ProviderClient

  /** What lies around the requests' bodies in what is sent. */
  def layout(name: String): Layout

  /** Does what costs nothing. It gives the mark by which `find` will know the batch. */
  def prepare(name: String, sent: File): String

  /** Never sent twice. */
  def create(name: String, mark: String, sent: File, headers: Seq[String]): Reply

  /** The batches that may be this one. */
  def find(mark: String, lines: Int): Seq[Created]

  /** Deletes what `prepare` has left. No batch can be made of that any more. */
  def withdraw(name: String): Unit

  def stateOf(batch: RawJson): State

  /** None if the provider has no such batch. */
  def state(id: String): Option[State]

  def cancel(id: String): Reply

  /** False if it is gone. */
  def download(result: String, into: File): Boolean

  def lineOf(line: RawJson): Option[Line]

  /** Deletes its input where that lies apart, and the results of the one that has `ended`. */
  def delete(mark: String, ended: Option[State]): Unit
}

private[internal] object Provider {
  def apply(settings: Settings, clock: Clock): Provider = routeOf(settings) match {
    case files: BatchRoute.Files => new FileBatches(new ProviderClient(settings, files, clock), files, clock)
    case BatchRoute.Messages => new MessageBatches(new ProviderClient(settings, BatchRoute.Messages, clock))
  }

  def routeOf(settings: Settings): BatchRoute = Protocols.of(settings).batchRoute.get

  /** The lines and the bytes of one batch. Groq takes half of OpenAI's bytes. */
  def limits(settings: Settings): (Int, Long) =
    if (routeOf(settings) == BatchRoute.Messages) (100000, 250000000L) else (50000, 99000000L)

  /** @param before
    *   a body, given its line's id
    */
  final case class Layout(start: String, before: String => String, after: String, between: String, end: String)

  /** @param status
    *   in the provider's words
    * @param isQueued
    *   it has been accepted, and nobody has cancelled it
    * @param isCutShort
    *   it has ended, and may have lines that were not served
    * @param refusal
    *   why it has failed as a whole
    */
  final case class State(
      id: String,
      status: String,
      isQueued: Boolean,
      hasEnded: Boolean,
      isCutShort: Boolean,
      finishedLines: Long,
      results: Seq[String],
      refusal: Option[String] = None
  )

  /** @param isSure
    *   otherwise it only may be the batch that was looked for
    */
  final case class Created(id: String, isSure: Boolean = true)

  /** What became of a request. */
  sealed trait Line
  case object Unserved extends Line
  final case class Served(status: Int, body: Array[Byte]) extends Line

  /** A line may name its error, and lack the status that goes with that. */
  def statusOf(errorNames: String*): Int = errorNames.collectFirst(Statuses).getOrElse(400)

  private val Statuses = Map(
    "authentication_error" -> 401,
    "billing_error" -> 402,
    "permission_error" -> 403,
    "not_found_error" -> 404,
    "model_not_found" -> 404,
    "request_too_large" -> 413,
    "rate_limit_error" -> 429,
    "rate_limit_exceeded" -> 429,
    "insufficient_quota" -> 429,
    "api_error" -> 500,
    "server_error" -> 500,
    "timeout_error" -> 504,
    "request_timeout" -> 504,
    "overloaded_error" -> 529
  )
}
