package sluice.benchmarks

import java.net.{URI, URLEncoder}
import java.nio.ByteOrder
import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.{mutable, AbstractIterator}
import scala.reflect.ClassTag

import io.netty.buffer.{ByteBuf, ByteBufOutputStream, Unpooled}
import io.netty.handler.codec.http._
import io.netty.util.AsciiString

import sluice.{Features, Score}

/** A rival on the Netty that Spark ships. A task hands its rows to the pool, and gets them back, in blocks. */
final case class NettyClient(url: String, batchSize: Int, concurrency: Int, caFile: Option[String]) {
  import NettyClient._

  private val origin = new URI(url.take(url.indexOf('/', "https://".length)))
  private val path = url.drop(origin.toString.length)

  def score(rows: Iterator[Features]): Iterator[Score] = inBlocks(rows) { (block, count) =>
    new Scored[Score](requestsFor(count), count) {
      private val scores = new Array[Float](count)
      private val headers = commonHeaders().add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_OCTET_STREAM)
      private var statedBytes = -1

      def result(row: Int): Score = Score(block(row).id, scores(row))

      def request(number: Int): FullHttpRequest = {
        var row = number * batchSize
        val end = math.min(row + batchSize, count)
        val bytes = 4 * (end - row) * block(row).vector.length
        val body = NettyPool.Buffers.directBuffer(bytes)
        val floats = body.nioBuffer(0, bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer()
        while (row < end) {
          floats.put(block(row).vector)
          row += 1
        }
        // The encoder has written a request's headers before the next one changes them.
        if (bytes != statedBytes) headers.set(HttpHeaderNames.CONTENT_LENGTH, AsciiString.of(bytes.toString))
        statedBytes = bytes
        full(HttpMethod.PUT, path, body.writerIndex(bytes), headers)
      }

      def read(number: Int, body: ByteBuf): Unit = {
        val first = number * batchSize
        val wanted = math.min(batchSize, count - first)
        require(body.readableBytes == 4 * wanted, "A reply has the wrong length")
        body.nioBuffer().order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(scores, first, wanted)
      }
    }
  }

  def json[In: ClassTag, Out: ClassTag](wire: Wire.Json[In, Out])(rows: Iterator[In]): Iterator[Out] =
    inBlocks(rows) { (block, count) =>
      new Scored[Out](requestsFor(count), count) {
        private val results = new Array[Out](count)
        private val headers = commonHeaders().add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)

        private def rowsOf(number: Int) =
          block.view.slice(number * batchSize, math.min((number + 1) * batchSize, count))

        def result(row: Int): Out = results(row)

        def request(number: Int): FullHttpRequest = {
          val body = NettyPool.Buffers.directBuffer(wire.rowBytes * batchSize)
          wire.writeAll(rowsOf(number), new ByteBufOutputStream(body))
          full(HttpMethod.POST, path, body, headers.setInt(HttpHeaderNames.CONTENT_LENGTH, body.readableBytes))
        }

        def read(number: Int, body: ByteBuf): Unit = {
          val length = body.readableBytes
          wire.readAll(onHeap(body), length, wire.idsOf(rowsOf(number))).copyToArray(results, number * batchSize)
        }
      }
    }

  /** The URL ends with `{id}`. */
  def lookUp(ids: Iterator[String]): Iterator[Score] = inBlocks(ids) { (block, count) =>
    new Scored[Score](count, count) {
      private val scores = new Array[Float](count)
      private val start = path.stripSuffix("{id}")
      private val headers = commonHeaders()

      def result(row: Int): Score = Score(block(row), scores(row))

      def request(number: Int): FullHttpRequest =
        full(HttpMethod.GET, start.concat(URLEncoder.encode(block(number), UTF_8)), Unpooled.EMPTY_BUFFER, headers)

      def read(number: Int, body: ByteBuf): Unit = {
        val length = body.readableBytes
        scores(number) = Wire.member("score", onHeap(body), length)
      }
    }
  }

  private def requestsFor(rows: Int) = (rows + batchSize - 1) / batchSize

  private def commonHeaders() =
    NettyPool.Unchecked.newHeaders().add(HttpHeaderNames.HOST, AsciiString.of(origin.getAuthority))

  private def inBlocks[Row: ClassTag, Out](
      rows: Iterator[Row]
  )(start: (Array[Row], Int) => Scored[Out]): Iterator[Out] =
    new AbstractIterator[Out] {
      private val pool = NettyPool(origin, concurrency, caFile)
      private val blockRows = math.max(BlockRows / batchSize, 1) * batchSize
      // Enough to keep every connection busy while the task emits one.
      private val ahead = 2 + concurrency * batchSize / blockRows
      private val open = mutable.Queue.empty[Scored[Out]]
      private var current: Scored[Out] = _
      private var row, end = 0

      def hasNext: Boolean = row < end || advance()

      def next(): Out = {
        row += 1
        current.result(row - 1)
      }

      private def advance(): Boolean = {
        while (open.size < ahead && rows.hasNext) {
          val block = new Array[Row](blockRows)
          var count = 0
          while (count < blockRows && rows.hasNext) {
            block(count) = rows.next()
            count += 1
          }
          open.enqueue(start(block, count))
          pool.submit(open.last)
        }
        if (open.nonEmpty) {
          current = open.dequeue()
          current.done.join()
          row = 0
          end = current.rows
        }
        row < end
      }
    }
}

object NettyClient {
  private val BlockRows = 4096

  // Only the event loop uses it.
  private var bytes = new Array[Byte](0)

  private abstract class Scored[Out](requests: Int, val rows: Int) extends NettyPool.Block(requests) {
    def result(row: Int): Out
  }

  /** Jackson is fastest on an array. The next call overwrites it. */
  private def onHeap(body: ByteBuf): Array[Byte] = {
    val length = body.readableBytes
    if (bytes.length < length) bytes = new Array[Byte](2 * length)
    body.readBytes(bytes, 0, length)
    bytes
  }

  private def full(method: HttpMethod, target: String, body: ByteBuf, headers: HttpHeaders) =
    new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, method, target, body, headers, EmptyHttpHeaders.INSTANCE)
}
