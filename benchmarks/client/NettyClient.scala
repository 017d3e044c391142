package sluice.benchmarks

import java.net.{URI, URLEncoder}
import java.nio.ByteOrder
import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.{mutable, AbstractIterator}
import scala.reflect.ClassTag

import io.netty.buffer.{ByteBuf, Unpooled}
import io.netty.handler.codec.http._
import io.netty.util.AsciiString

import sluice.{Features, Score}

/** A rival on the Netty that Spark ships. A task hands its rows to the pool, and gets them back, in blocks. */
final case class NettyClient(url: String, batchSize: Int, concurrency: Int, caFile: Option[String]) {
  import NettyClient._

  private val origin = new URI(url.take(url.indexOf('/', "https://".length)))
  private val path = url.drop(origin.toString.length)

  def score(rows: Iterator[Features]): Iterator[Score] = inBlocks(rows) { (block, count) =>
    new Scored((count + batchSize - 1) / batchSize, count) {
      private val headers = commonHeaders().add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_OCTET_STREAM)
      private var statedBytes = -1

      def id(row: Int): String = block(row).id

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

  /** The URL ends with `{id}`. */
  def lookUp(ids: Iterator[String]): Iterator[Score] = inBlocks(ids) { (block, count) =>
    new Scored(count, count) {
      private val start = path.stripSuffix("{id}")
      private val headers = commonHeaders()
      private var bytes = new Array[Byte](0)

      def id(row: Int): String = block(row)

      def request(number: Int): FullHttpRequest =
        full(HttpMethod.GET, start.concat(URLEncoder.encode(block(number), UTF_8)), Unpooled.EMPTY_BUFFER, headers)

      def read(number: Int, body: ByteBuf): Unit = {
        val length = body.readableBytes
        if (bytes.length < length) bytes = new Array[Byte](2 * length)
        body.readBytes(bytes, 0, length)
        scores(number) = Wire.member("score", bytes, length)
      }
    }
  }

  private def commonHeaders() =
    NettyPool.Unchecked.newHeaders().add(HttpHeaderNames.HOST, AsciiString.of(origin.getAuthority))

  private def inBlocks[Row: ClassTag](rows: Iterator[Row])(start: (Array[Row], Int) => Scored): Iterator[Score] =
    new AbstractIterator[Score] {
      private val pool = NettyPool(origin, concurrency, caFile)
      private val blockRows = math.max(BlockRows / batchSize, 1) * batchSize
      // Enough to keep every connection busy while the task emits one.
      private val ahead = 2 + concurrency * batchSize / blockRows
      private val open = mutable.Queue.empty[Scored]
      private var current: Scored = _
      private var row, end = 0

      def hasNext: Boolean = row < end || advance()

      def next(): Score = {
        row += 1
        Score(current.id(row - 1), current.scores(row - 1))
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
          end = current.scores.length
        }
        row < end
      }
    }
}

object NettyClient {
  private val BlockRows = 4096

  private abstract class Scored(requests: Int, rows: Int) extends NettyPool.Block(requests) {
    val scores = new Array[Float](rows)
    def id(row: Int): String
  }

  private def full(method: HttpMethod, target: String, body: ByteBuf, headers: HttpHeaders) =
    new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, method, target, body, headers, EmptyHttpHeaders.INSTANCE)
}
