package sluice.benchmarks

import java.net.URI
import java.net.http.{HttpClient, HttpRequest, HttpResponse}
import java.util.concurrent.{CompletableFuture, Semaphore}

import scala.collection.concurrent.TrieMap
import scala.collection.mutable

/** A rival on the JDK's own HttpClient: one client and one limit for the JVM, and a window of requests for each task. */
final case class JdkClient(url: String, batchSize: Int, concurrency: Int) {
  import JdkClient._

  def score[In, Out](wire: Wire[In, Out])(rows: Iterator[In]): Iterator[Out] = {
    val batches = rows.grouped(batchSize)
    val window = mutable.Queue.empty[(Array[String], CompletableFuture[HttpResponse[Array[Byte]]])]
    val replies = Iterator.unfold(()) { _ =>
      while (window.size < concurrency && batches.hasNext) {
        val batch = batches.next()
        window.enqueue(wire.idsOf(batch) -> send(wire, wire.encode(batch)))
      }
      window.removeHeadOption().map(_ -> ())
    }
    replies.flatMap { case (ids, reply) =>
      require(reply.join().statusCode == 200, s"A bad reply: ${reply.join().statusCode}")
      wire.decode(reply.join().body, ids).iterator
    }
  }

  private def send(wire: Wire[_, _], body: Array[Byte]) = {
    val request = HttpRequest
      .newBuilder(URI.create(url))
      .header("Content-Type", if (wire.isJson) "application/json" else "application/octet-stream")
      .method(if (wire.isJson) "POST" else "PUT", HttpRequest.BodyPublishers.ofByteArray(body))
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
