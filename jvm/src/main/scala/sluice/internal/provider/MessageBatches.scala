package sluice.internal.provider

import java.io.File
import java.time.OffsetDateTime

import scala.util.Try

import sluice.internal.provider.Provider._
import sluice.internal.provider.ProviderClient.{encoded, Reply, Request}
import sluice.internal.host.Log

/** Anthropic's Message Batches. Its list shows nothing that a client has chosen, so a batch's mark is the time and the id
  * of the newest batch before it.
  */
private[internal] final class MessageBatches(val client: ProviderClient) extends Provider {
  def layout(name: String): Layout =
    Layout("""{"requests":[""", id => s"""{"custom_id":"$id","params":""", after = "}", between = ",", end = "]}")

  def prepare(name: String, sent: File): String = {
    val newest = client.json(request("GET", "").copy(query = "limit=1"))("data").items.headOption
    newest.fold("")(batch => s"${batch("created_at").text} ${batch("id").text}")
  }

  def create(name: String, mark: String, sent: File, headers: Seq[String]): Reply =
    client.ask(request("POST", "").copy(headers = headers, bodyFile = Some(sent), isRepeatable = false))

  /** Only its results will show whose a batch is. */
  def find(mark: String, lines: Int): Seq[Created] = {
    val (time, id) = mark.span(_ != ' ')
    // By the provider's own clock. The batch of the mark may have been deleted.
    def isEarlier(batch: RawJson) = batch("id").text == id.trim ||
      Try(OffsetDateTime.parse(batch("created_at").text).isBefore(OffsetDateTime.parse(time))).getOrElse(false)
    val later = client.listed(request("GET", "").copy(query = "limit=1000"), "after_id").takeWhile(!isEarlier(_))
    val alike = later.filter(_("request_counts").items.map(_.number).sum == lines)
    alike.map(batch => Created(batch("id").text, isSure = false)).toVector
  }

  def withdraw(name: String): Unit = ()

  def stateOf(batch: RawJson): State = {
    val (id, status, counts) = (batch("id").text, batch("processing_status").text, batch("request_counts"))
    State(
      id,
      status,
      isQueued = status != "canceling",
      hasEnded = status == "ended",
      isCutShort = status == "ended" && counts("canceled").number + counts("expired").number > 0,
      finishedLines = counts("succeeded").number + counts("errored").number,
      results = Seq(id)
    )
  }

  def state(id: String): Option[State] = client.ifThere(request("GET", s"/${encoded(id)}")).map(stateOf)

  def cancel(id: String): Reply = client.ask(request("POST", s"/${encoded(id)}/cancel"))

  // Not by `results_url`, since credentials go to no host but the scorer's.
  def download(result: String, into: File): Boolean =
    client.ifThere(request("GET", s"/${encoded(result)}/results").copy(replyFile = Some(into))).nonEmpty

  def lineOf(line: RawJson): Option[Line] = {
    val (result, error) = (line("result"), line("result")("error"))
    Some(result("type").text).collect {
      case "succeeded" if !result("message").isEmpty => Served(200, result("message").bytes)
      case "errored" => Served(statusOf(error("error")("type").text, error("type").text), error.bytes)
      case "canceled" | "expired" => Unserved
    }
  }

  def delete(mark: String, ended: Option[State]): Unit = for (state <- ended) {
    val reply = client.ask(request("DELETE", s"/${encoded(state.id)}"))
    if (!reply.isSuccess && reply.status != 404)
      Log.warn(client.failure(reply, " Delete that batch by hand.").getMessage)
  }

  private def request(method: String, path: String) =
    Request(method, s"/messages/batches$path", headers = Seq("anthropic-version: 2023-06-01"))
}
