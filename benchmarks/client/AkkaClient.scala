package sluice.benchmarks

import java.io.FileInputStream
import java.security.KeyStore
import java.security.cert.CertificateFactory
import javax.net.ssl.{SSLContext, TrustManagerFactory}

import scala.collection.concurrent.TrieMap
import scala.util.{Try, Using}

import akka.actor.ActorSystem
import akka.http.scaladsl.{ConnectionContext, Http}
import akka.http.scaladsl.model._
import akka.http.scaladsl.settings.ConnectionPoolSettings
import akka.stream.scaladsl.{Flow, Sink, Source}
import akka.util.ByteString
import com.typesafe.config.ConfigFactory

/** A rival: a pure-JVM client on akka-streams and akka-http.
  *
  * @param concurrency
  *   the pool's connections, or none for akka's default pool
  */
final case class AkkaClient(url: String, batchSize: Int, concurrency: Option[Int], caFile: Option[String]) {
  import AkkaClient._

  def score[In, Out](wire: Wire[In, Out])(rows: Iterator[In]): Iterator[Out] = {
    val target = Uri(url).toRelative
    val parallelism = poolSettings.maxConnections
    val batches = new BlockingSubscriber[Array[Out]](demand = 2 * parallelism)
    Source
      .fromIterator(() => rows)
      .grouped(batchSize)
      .map(request(wire, target, _))
      .via(pools.getOrElseUpdate(this, newPool()))
      .flatMapMerge(parallelism, { case (response, ids) => results(wire, response.get, ids) })
      .runWith(Sink.fromSubscriber(batches))
    batches.flatMap(_.iterator)
  }

  private def poolSettings = concurrency.foldLeft(ConnectionPoolSettings(system))(_.withMaxConnections(_))

  private def newPool(): Pool = {
    val uri = Uri(url)
    val host = uri.authority.host.address
    caFile.fold[Pool](Http().cachedHostConnectionPool[Ids](host, uri.effectivePort, poolSettings)) { file =>
      Http().cachedHostConnectionPoolHttps[Ids](host, uri.effectivePort, trusting(file), poolSettings)
    }
  }
}

object AkkaClient {
  private type Ids = Array[String]
  private type Pool = Flow[(HttpRequest, Ids), (Try[HttpResponse], Ids), Any]

  // System properties come first, so that other settings can be tried.
  private val settings = """
    akka.daemonic = on
    akka.loglevel = WARNING
    akka.actor.default-dispatcher.fork-join-executor { parallelism-min = 1, parallelism-factor = 1 }
    akka.io.tcp.direct-buffer-size = 512 KiB
    akka.http.client { idle-timeout = infinite, user-agent-header = "", socket-options.tcp-no-delay = on }
    akka.http.host-connection-pool {
      max-open-requests = 1024
      idle-timeout = infinite
      response-entity-subscription-timeout = infinite
    }
  """

  private implicit lazy val system: ActorSystem =
    ActorSystem("rival", ConfigFactory.load(ConfigFactory.parseString(settings)))

  private val pools = TrieMap.empty[AkkaClient, Pool]

  private def request[In](wire: Wire[In, _], target: Uri, batch: Seq[In]): (HttpRequest, Ids) = {
    val body = ByteString.fromArrayUnsafe(wire.encode(batch))
    val request =
      if (wire.isJson) HttpRequest(HttpMethods.POST, target, entity = HttpEntity(ContentTypes.`application/json`, body))
      else HttpRequest(HttpMethods.PUT, target, entity = HttpEntity(body))
    request -> wire.idsOf(batch)
  }

  private def results[Out](wire: Wire[_, Out], response: HttpResponse, ids: Ids): Source[Array[Out], Any] = {
    require(response.status == StatusCodes.OK, s"A bad reply: ${response.status}")
    def decode(body: ByteString) = wire.decode(body.toArrayUnsafe(), ids)
    response.entity match {
      // flatMapMerge takes a single element without starting a stream for it.
      case whole: HttpEntity.Strict => Source.single(decode(whole.data))
      case streamed => streamed.withoutSizeLimit().dataBytes.fold(ByteString.empty)(_ ++ _).map(decode)
    }
  }

  private def trusting(caFile: String) = {
    val store = KeyStore.getInstance(KeyStore.getDefaultType)
    store.load(null, null)
    val authority =
      Using.resource(new FileInputStream(caFile))(CertificateFactory.getInstance("X.509").generateCertificate)
    store.setCertificateEntry("authority", authority)
    val trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm)
    trust.init(store)
    val context = SSLContext.getInstance("TLS")
    context.init(null, trust.getTrustManagers, null)
    ConnectionContext.httpsClient(context)
  }
}
