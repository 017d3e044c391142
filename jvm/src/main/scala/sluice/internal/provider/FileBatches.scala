package sluice.internal.provider

import java.io.File
import java.util.Locale

import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.provider.Provider._
import sluice.internal.provider.ProviderClient.{encoded, JsonType, Reply, Request}
import sluice.internal.host.Log
import sluice.internal.protocol.BatchRoute

/** OpenAI's files and batches, which Azure and Groq have too. A batch's mark is the id of its input file. */
private[internal] final class FileBatches(val client: ProviderClient, route: BatchRoute.Files, clock: Clock)
    extends Provider {
  private val FilePause = 15.seconds
  private val MostFilePolls = 240

  private var endpoint = s"/v1${route.path}"

  def layout(name: String): Layout = {
    val part = s"--$name\r\nContent-Disposition: form-data; name="
    Layout(
      start = s"""$part"purpose"\r\n\r\nbatch\r\n$part"file"; filename="${fileName(name)}"\r\n""" +
        "Content-Type: application/jsonl\r\n\r\n",
      before = id => s"""{"custom_id":"$id","method":"POST","url":"/v1${route.path}","body":""",
      after = "}\n",
      between = "",
      end = s"\r\n--$name--\r\n"
    )
  }

  def prepare(name: String, sent: File): String = {
    val form = Seq(s"content-type: multipart/form-data; boundary=$name")
    val upload = Request("POST", "/files", headers = form, bodyFile = Some(sent))
    val first = client.ask(upload.copy(isRepeatable = false))
    val file =
      if (!first.mayPass) client.successful(first).json
      else {
        clock.sleep(first.retryAfter.max(1.second))
        val later = client.json(upload)
        // An attempt whose reply was lost may have left a file too.
        deleteNamed(name, except = later("id").text)
        later
      }
    awaitProcessing(file, MostFilePolls)
    file("id").text
  }

  def create(name: String, mark: String, sent: File, headers: Seq[String]): Reply = {
    val body = RawJson.newObject.put("input_file_id", mark).put("endpoint", endpoint).put("completion_window", "24h")
    val request = Request("POST", "/batches", headers = Seq(JsonType), body = body.toString, isRepeatable = false)
    val reply = client.ask(request)
    // Azure documents it without the version.
    if (reply.status != 400 || !reply.json.text.contains("endpoint") || endpoint == route.path) reply
    else {
      endpoint = route.path
      create(name, mark, sent, headers)
    }
  }

  def find(mark: String, lines: Int): Seq[Created] =
    client
      .listed(Request("GET", "/batches", "limit=100"), "after")
      .find(_("input_file_id").text == mark)
      .map(batch => Created(batch("id").text))
      .toSeq

  def withdraw(name: String): Unit = deleteNamed(name, except = "")

  def stateOf(batch: RawJson): State = {
    val (status, counts) = (batch("status").text.toLowerCase(Locale.ROOT), batch("request_counts"))
    val isCutShort = Set("failed", "expired", "cancelled", "canceled")(status)
    State(
      batch("id").text,
      status,
      isQueued = !isCutShort && !Set("validating", "cancelling", "canceling")(status),
      hasEnded = isCutShort || status == "completed",
      isCutShort,
      finishedLines = counts("completed").number + counts("failed").number,
      results = Seq("output_file_id", "error_file_id").map(batch(_).text).filter(_.nonEmpty),
      refusal = Some(batch("errors")("data").text).filter(_ => status == "failed")
    )
  }

  def state(id: String): Option[State] = client.ifThere(Request("GET", s"/batches/${encoded(id)}")).map(stateOf)

  def cancel(id: String): Reply = client.ask(Request("POST", s"/batches/${encoded(id)}/cancel"))

  def download(result: String, into: File): Boolean =
    client.ifThere(Request("GET", s"/files/${encoded(result)}/content", replyFile = Some(into))).nonEmpty

  def lineOf(line: RawJson): Option[Line] = {
    val (response, error) = (line("response"), line("error"))
    val (status, names) = (response("status_code").number.toInt, Seq(error("code").text, error("type").text))
    if (status >= 200 && status < 600 && (error.isEmpty || !response("body").isEmpty))
      Some(Served(status, response("body").bytes))
    else if (names.exists(Set("batch_expired", "batch_cancelled"))) Some(Unserved)
    else if (error.isEmpty) None
    else Some(Served(if (status >= 400 && status < 600) status else statusOf(names: _*), wrapped(error)))
  }

  def delete(mark: String, ended: Option[State]): Unit =
    (mark +: ended.toSeq.flatMap(_.results)).foreach(deleteFile)

  private def fileName(name: String) = s"sluice-$name.jsonl"

  private def wrapped(error: RawJson) = RawJson(s"""{"error":${error.text}}""").bytes

  /** Azure reads a file before a batch may name it. */
  private def awaitProcessing(file: RawJson, pollsLeft: Int): Unit = {
    val status = file("status").text.toLowerCase(Locale.ROOT)
    val isBusy = status == "pending" || status == "running"
    if (file("id").isEmpty || status == "error" || (isBusy && pollsLeft == 0)) {
      val message = s"${client.display}/files has not taken a batch's file.${client.quote(file.text)}"
      throw new SluiceException("reply", None, message)
    } else if (isBusy) {
      clock.sleep(FilePause)
      awaitProcessing(client.json(Request("GET", s"/files/${encoded(file("id").text)}")), pollsLeft - 1)
    }
  }

  private def deleteNamed(name: String, except: String): Unit = {
    val files = client.listed(Request("GET", "/files", "purpose=batch"), "after")
    files.filter(_("filename").text == fileName(name)).map(_("id").text).filter(_ != except).toList.foreach(deleteFile)
  }

  private def deleteFile(id: String): Unit = {
    val reply = client.ask(Request("DELETE", s"/files/${encoded(id)}"))
    if (!reply.isSuccess && reply.status != 404)
      Log.warn(client.failure(reply, " Delete that file by hand.").getMessage)
  }
}
