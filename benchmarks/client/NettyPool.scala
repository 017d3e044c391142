package sluice.benchmarks

import java.io.File
import java.net.URI
import java.util.ArrayDeque
import java.util.concurrent.CompletableFuture

import scala.collection.concurrent.TrieMap

import io.netty.bootstrap.Bootstrap
import io.netty.buffer.{ByteBuf, PooledByteBufAllocator}
import io.netty.channel._
import io.netty.channel.epoll.{EpollEventLoopGroup, EpollSocketChannel}
import io.netty.handler.codec.http._
import io.netty.handler.ssl.{SslContextBuilder, SslProvider}
import io.netty.util.ResourceLeakDetector
import io.netty.util.concurrent.DefaultThreadFactory

/** Keep-alive connections on one event loop. Each takes the next request as soon as it is free. */
final class NettyPool private (origin: URI, connections: Int, caFile: Option[String]) {
  import NettyPool._

  private val idle = new ArrayDeque[Connection]
  private val waiting = new ArrayDeque[Block]

  private val tls = caFile.map { file =>
    SslContextBuilder.forClient().sslProvider(SslProvider.OPENSSL).trustManager(new File(file)).build()
  }

  private val bootstrap = new Bootstrap()
    .group(loop)
    .channel(classOf[EpollSocketChannel])
    .option(ChannelOption.ALLOCATOR, Buffers)
    .option[java.lang.Boolean](ChannelOption.TCP_NODELAY, true)
    .option(ChannelOption.RCVBUF_ALLOCATOR, new AdaptiveRecvByteBufAllocator(64, 2048, 1 << 20))
    .handler(new ChannelInitializer[Channel] {
      def initChannel(channel: Channel): Unit = {
        tls.foreach(context => channel.pipeline.addLast(context.newHandler(Buffers, origin.getHost, origin.getPort)))
        val decoding = new HttpDecoderConfig().setHeadersFactory(Unchecked).setMaxChunkSize(Int.MaxValue)
        channel.pipeline.addLast(new HttpResponseDecoder(decoding), new HttpRequestEncoder, new Connection)
      }
    })
  Seq.fill(connections)(bootstrap.connect(origin.getHost, origin.getPort).sync())

  /** Any thread may call it. */
  def submit(block: Block): Unit = loop.execute { () =>
    waiting.add(block)
    while (!idle.isEmpty && !waiting.isEmpty) idle.pop().takeNext()
  }

  private final class Connection extends ChannelInboundHandlerAdapter {
    private var context: ChannelHandlerContext = _
    private var block: Block = _
    private var request = 0
    private var head: HttpResponse = _
    private var start: ByteBuf = _

    override def channelActive(own: ChannelHandlerContext): Unit = {
      context = own
      takeNext()
    }

    def takeNext(): Unit = {
      block = waiting.peek()
      if (block == null) idle.push(this)
      else {
        request = block.sent
        block.sent += 1
        if (block.sent == block.requests) waiting.remove()
        context.writeAndFlush(block.request(request), context.voidPromise)
      }
    }

    override def channelRead(own: ChannelHandlerContext, message: Any): Unit = message match {
      case last: LastHttpContent =>
        val body = joined(last.content)
        start = null
        try block.read(request, body)
        finally body.release()
        block.answered += 1
        if (block.answered == block.requests) block.done.complete(())
        takeNext()
      case part: HttpContent =>
        if (start == null) start = Buffers.directBuffer(HttpUtil.getContentLength(head).toInt)
        joined(part.content)
      case other =>
        head = other.asInstanceOf[HttpResponse]
        require(head.status.code == 200, s"A bad reply: $head")
    }

    // Most bodies come in one piece, and are read where they lie.
    private def joined(part: ByteBuf): ByteBuf =
      if (start == null) part
      else
        try start.writeBytes(part)
        finally part.release()

    override def exceptionCaught(own: ChannelHandlerContext, cause: Throwable): Unit =
      if (block != null) block.done.completeExceptionally(cause)
  }
}

object NettyPool {
  ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED)

  val Buffers: PooledByteBufAllocator = PooledByteBufAllocator.DEFAULT
  val Unchecked: HttpHeadersFactory = DefaultHttpHeadersFactory.headersFactory.withValidation(false)

  private val loop = new EpollEventLoopGroup(1, new DefaultThreadFactory("netty", true))
  private val pools = TrieMap.empty[(URI, Int), NettyPool]

  def apply(origin: URI, connections: Int, caFile: Option[String]): NettyPool =
    synchronized(pools.getOrElseUpdate(origin -> connections, new NettyPool(origin, connections, caFile)))

  /** The requests of a few thousand rows. The loop writes each just before it is sent, so its body is in the cache. */
  abstract class Block(val requests: Int) {
    private[NettyPool] var sent, answered = 0
    val done = new CompletableFuture[Unit]

    def request(number: Int): FullHttpRequest
    def read(number: Int, body: ByteBuf): Unit
  }
}
