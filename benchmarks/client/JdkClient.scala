package sluice.benchmarks

import java.net.{URI, URLEncoder}
import java.net.http.{HttpClient, HttpRequest, HttpResponse}
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.{CompletableFuture, Semaphore}

import scala.collection.concurrent.TrieMap
import scala.collection.mutable

import sluice.Score

/** A rival on the JDK's own HttpClient: one client and one limit for the JVM, and a window of requests for each task. */
final case class JdkClient(url: String, batchSize: Int, concurrency: Int) {
  import JdkClient._

  def score[In, Out](wire: Wire[In, Out])(rows: Iterator[In]): Iterator[Out] = {
    val requests = rows.grouped(batchSize).map { batch =>
      wire.idsOf(batch) -> HttpRequest
        .newBuilder(URI.create(url))
        .header("Content-Type", if (wire.isJson) "application/json" else "application/octet-stream")
        .method(if (wire.isJson) "POST" else "PUT", HttpRequest.BodyPublishers.ofByteArray(wire.encode(batch)))
    }
    replies(requests).flatMap { case (ids, body) => wire.decode(body, ids).iterator }
  }

  /** The URL ends with `{id}`. */
  def lookUp(ids: Iterator[String]): Iterator[Score] = {
    val start = url.stripSuffix("{id}")
    val requests = ids.map(id => id -> HttpRequest.newBuilder(URI.create(start + URLEncoder.encode(id, UTF_8))))
    replies(requests).map { case (id, body) => Score(id, Wire.member("score", body, body.length)) }
  }

  private def replies[Kept](requests: Iterator[(Kept, HttpRequest.Builder)]): Iterator[(Kept, Array[Byte])] = {
    val window = mutable.Queue.empty[(Kept, CompletableFuture[HttpResponse[Array[Byte]]])]
    Iterator.unfold(()) { _ =>
      while (window.size < concurrency && requests.hasNext) {
        val (kept, request) = requests.next()
        window.enqueue(kept -> send(request))
      }
      window.removeHeadOption().map { case (kept, reply) =>
        require(reply.join().statusCode == 200, s"A bad reply: ${reply.join().statusCode}")
        (kept -> reply.join().body, ())
      }
    }
  }

  private def send(request: HttpRequest.Builder) = {
    val permits = limits.getOrElseUpdate(this, new Semaphore(concurrency))
    permits.acquire()
    client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray()).whenComplete((_, _) => permits.release())
  }
}

object JdkClient {
  // By default a body travels in pieces of 16 KiB, and each step is handed to another thread.
  sys.props.getOrElseUpdate("jdk.httpclient.bufsize", (512 * 1024).toString)
  private val client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).executor(_.run()).build()

  private val limits = TrieMap.empty[JdkClient, Semaphore]
}
