package sluice.internal.provider

import java.io.File
import java.nio.ByteBuffer

import scala.annotation.tailrec
import scala.concurrent.duration._
import scala.util.Try

import com.google.flatbuffers.FlatBufferBuilder

import sluice.SluiceException
import sluice.internal.{wire, Native}
import sluice.internal.engine.Engine
import sluice.internal.options.{FailureOptions, SecretText, Settings}
import sluice.internal.protocol.BatchRoute
import sluice.internal.security.{Credentials, ServiceConfig}
import sluice.internal.text.Utf8

/** Makes single requests beside the scorer's URL. The engine carries them, so TLS, proxies and credentials work alike. */
private[internal] final class ProviderClient(settings: Settings, route: BatchRoute, clock: Clock) {
  import ProviderClient._

  private lazy val credentials = { Engine.start(); new Credentials(settings) }
  private lazy val ownTarget = credentials.service.getUrls.head.getTarget
  private var hasAnswered = false

  /** What messages call the batch API. */
  val display: String = rootOf(settings.urls.head.display)

  /** Tries again while the service asks for patience, and throws when that has gone on for too long. */
  def ask(request: Request): Reply = {
    val (start, began) = (clock.now, Deadline.now)
    @tailrec def attempt(pause: FiniteDuration, mayRenew: Boolean): Reply = {
      val reply = send(request)
      hasAnswered ||= reply.status != 0
      if ((reply.status == 401 || reply.status == 403) && mayRenew && credentials.refresh(wasRefused = true))
        attempt(pause, mayRenew = false)
      else if (!reply.isUnsent && (!reply.mayPass || !request.isRepeatable)) reply
      else {
        val limit = if (hasAnswered) FailureOptions.retryDeadline else FailureOptions.startupTimeout
        val wait = pause.max(reply.retryAfter)
        if (reply.isFinal) reply
        else if ((clock.now - start).max(Deadline.now - began) + wait > settings(limit).millis)
          throw failure(reply, s" Gave up at ${limit.name}. The batches so far are recorded, so a later run goes on.")
        else {
          clock.sleep(wait)
          attempt((pause * 2).min(LongestPause), mayRenew = true)
        }
      }
    }
    attempt(FirstPause, mayRenew = true)
  }

  /** Throws unless it is a success. */
  def json(request: Request): RawJson = successful(ask(request)).json

  /** The same, but none for what the provider does not have. */
  def ifThere(request: Request): Option[RawJson] = Some(ask(request)).filter(_.status != 404).map(successful(_).json)

  /** All the items of a list that comes in pages, where `cursor` names the last that was read. What a list lacks is
    * taken not to exist, so it throws for a page that is none.
    */
  def listed(request: Request, cursor: String): Iterator[RawJson] = {
    def hasMore(page: RawJson) = page("has_more").text == "true"
    def read(query: String): RawJson = {
      val page = json(request.copy(query = query))
      if (page("data").isList && (page("data").items.nonEmpty || !hasMore(page))) page
      else {
        val message = s"${request.method} $display${request.path} answered with no list.${quote(page.text)}"
        throw new SluiceException("reply", None, message, isLasting = true)
      }
    }
    def after(page: RawJson) = page("data").items.lastOption.filter(_ => hasMore(page)).map { last =>
      read(s"${request.query}&$cursor=${encoded(last("id").text)}")
    }
    Iterator.iterate(Option(read(request.query)))(_.flatMap(after)).takeWhile(_.nonEmpty).flatMap(_.get("data").items)
  }

  def successful(reply: Reply): Reply = if (reply.isSuccess) reply else throw refusal(reply)

  def refusal(reply: Reply): SluiceException = failure(reply, adviceOn(reply))

  def failure(reply: Reply, advice: String): SluiceException = {
    val what = s"${reply.request.method} $display${reply.request.path}"
    if (reply.status == 0) new SluiceException("connection", None, s"$what ${reply.problem}.$advice")
    else {
      val message = s"$what answered ${reply.status}.$advice${quote(reply.json.text)}"
      new SluiceException("status", Some(reply.status), message, isLasting = !reply.mayPass)
    }
  }

  /** Empty, or a sentence with a provider's text. */
  def quote(said: String): String = {
    val cleared = withoutSecrets(said).replaceAll("\\s+", " ").trim
    if (cleared.isEmpty || !settings(FailureOptions.serverMessages)) ""
    else s" The server said: ${cleared.take(QuotedLetters)}"
  }

  def withoutSecrets(said: String): String = credentials.secrets.filter(_.nonEmpty).foldLeft(said)(_.replace(_, "***"))

  private def adviceOn(reply: Reply) = reply.status match {
    case _ if reply.isFinal && reply.status != 0 => " Check the account's balance and its limits."
    case 401 | 403 => " Check the credentials, and that they may use files and batches."
    case 404 | 405 | 501 => " If this service has no batch API, leave batchApi out."
    case _ => ""
  }

  // In Azure's older URLs, files and batches lie beside the deployments.
  private def rootOf(url: String) =
    url.stripSuffix("/").stripSuffix(route.path).replaceFirst("(?<=/openai)/deployments/[^/]+$", "")

  private def send(request: Request): Reply = {
    credentials.refresh(wasRefused = false)
    val (path, ownQuery) = ownTarget.span(_ != '?')
    val query = Seq(ownQuery.drop(1), request.query).filter(_.nonEmpty).mkString("&")
    val url = credentials.service.getUrls.head
    val asked = if (request.path == route.path) path else rootOf(path) + request.path
    url.setTarget(asked + (if (query.isEmpty) "" else s"?$query"))
    credentials.service.setUrls(Array(url))
    val post = new wire.PostT
    post.setService(credentials.service)
    post.setCredentials(withHeaders(request.headers))
    post.setMethod(request.method)
    post.setBody(request.body)
    request.bodyFile.foreach(file => post.setBodyFile(file.getPath))
    request.replyFile.foreach(file => post.setReplyFile(file.getPath))
    val isSmall = request.bodyFile.isEmpty && request.isRepeatable
    post.setTimeoutMs(settings(FailureOptions.requestTimeout).min(if (isSmall) ShortTimeoutMillis else Long.MaxValue))
    val builder = new FlatBufferBuilder
    builder.finish(wire.Post.pack(builder, post))
    val result = ServiceConfig.accepted(Native.post(builder.sizedByteArray()))
    new Reply(request, wire.PostResult.getRootAsPostResult(ByteBuffer.wrap(result)))
  }

  /** The user's own replace those of the same name, unless they describe a body, which is another one here. */
  private def withHeaders(asked: Seq[String]): wire.CredentialsT = {
    def nameOf(line: String) = line.takeWhile(_ != ':').toLowerCase(java.util.Locale.ROOT)
    val all = Option(credentials.toWire).getOrElse(new wire.CredentialsT)
    val own = Option(all.getHeaders).toSeq.flatMap(_.split("\r\n")).filter(_.nonEmpty)
    val kept = own.filterNot(line => nameOf(line).matches("content-.*|accept(-encoding)?|idempotency-key"))
    val added = asked.filterNot(line => kept.map(nameOf).contains(nameOf(line)))
    all.setHeaders((kept ++ added).map(line => s"${nameOf(line)}${line.dropWhile(_ != ':')}\r\n").mkString)
    all
  }
}

private[internal] object ProviderClient {
  private val FirstPause = 1.second
  private val LongestPause = 1.minute
  private val ShortTimeoutMillis = 60000L
  private val QuotedLetters = 800

  val JsonType = "content-type: application/json"

  /** For an id that the provider has chosen. */
  def encoded(text: String): String = SecretText.percentEncoded(text)

  /** @param isRepeatable
    *   otherwise it is sent again only if the server cannot have seen it
    */
  final case class Request(
      method: String,
      path: String,
      query: String = "",
      headers: Seq[String] = Nil,
      body: String = "",
      bodyFile: Option[File] = None,
      replyFile: Option[File] = None,
      isRepeatable: Boolean = true
  )

  final class Reply(val request: Request, result: wire.PostResult) {

    /** 0 where none came. */
    val status: Int = result.status
    val json: RawJson = RawJson(Option(result.bodyAsByteBuffer).fold("")(Utf8(_)))

    def problem: String = Option(result.problemAsByteBuffer).fold("")(Utf8(_))
    def isSuccess: Boolean = status / 100 == 2
    def isUnsent: Boolean = result.isUnsent
    def isFinal: Boolean = result.isFinal
    def mayPass: Boolean =
      !isFinal && (status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501))
    def retryAfter: FiniteDuration = Try(result.retryAfter.trim.toInt.seconds).getOrElse(Duration.Zero)
  }
}
