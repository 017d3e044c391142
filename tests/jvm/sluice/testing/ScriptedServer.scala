package sluice.testing

import java.io.{BufferedInputStream, DataInputStream, EOFException, IOException}
import java.net.{InetAddress, ServerSocket, Socket}
import java.util.Locale
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.AtomicInteger
import javax.net.ServerSocketFactory

import scala.util.control.NonFatal

/** An HTTP server on a free loopback port. Each connection has a thread, so a handler may block.
  *
  * A handler that throws answers 500 with the exception as its text.
  */
final class ScriptedServer(
    @volatile var handler: Request => Reply = Model.handler(),
    sockets: ServerSocketFactory = ServerSocketFactory.getDefault
) extends AutoCloseable {
  private val listener = ScriptedServer.listen(sockets)
  private val open = new ConcurrentHashMap[Socket, Thread]
  private val requestCount, connectionCount, active, peak = new AtomicInteger

  val port: Int = listener.getLocalPort
  def url: String = urlOf("/score")
  def urlOf(target: String): String = s"http://127.0.0.1:$port$target"

  def requests: Int = requestCount.get
  def connections: Int = connectionCount.get
  def openConnections: Int = open.size

  /** Requests that have begun and have no reply yet, now and at most. */
  def inFlight: Int = active.get
  def peakInFlight: Int = peak.get

  /** Closes every connection without a word, as a server does with idle ones. */
  def dropConnections(): Unit = open.forEach { (socket, thread) =>
    socket.close()
    thread.interrupt()
    thread.join(1000) // a socket stays open while a thread reads from it
  }

  private val acceptor = daemon {
    while (true) {
      val socket = listener.accept()
      connectionCount.incrementAndGet()
      val thread = daemon(serve(socket))
      open.put(socket, thread)
      thread.start()
    }
  }
  acceptor.start()

  def close(): Unit = {
    listener.close()
    acceptor.join()
    dropConnections()
  }

  private def daemon(body: => Unit): Thread = {
    val thread = new Thread(() =>
      try body
      catch { case _: IOException | _: InterruptedException => () }
    )
    thread.setName(s"scripted-server-$port")
    thread.setDaemon(true)
    thread
  }

  private def serve(socket: Socket): Unit =
    try {
      socket.setTcpNoDelay(true)
      val in = new DataInputStream(new BufferedInputStream(socket.getInputStream))
      while (exchange(readRequest(in), in, socket) == Reply.KeepAlive) ()
    } finally {
      open.remove(socket)
      socket.close()
    }

  private def exchange(request: Request, in: DataInputStream, socket: Socket): Reply.After = {
    peak.accumulateAndGet(active.incrementAndGet(), math.max(_, _))
    // The count falls before a whole reply is written, since the client may send again at once.
    val reply =
      try {
        val reply = answer(request)
        if (reply.after != Reply.CloseUnread && reply.after != Reply.HoldUnread) request.body
        if (reply.after == Reply.Stall) {
          socket.getOutputStream.write(reply.bytes)
          while (in.read() >= 0) ()
        }
        reply
      } finally { active.decrementAndGet(); () }
    if (reply.after != Reply.Stall) socket.getOutputStream.write(reply.bytes)
    if (reply.after == Reply.HoldUnread) Thread.sleep(Long.MaxValue)
    reply.after
  }

  private def answer(request: Request): Reply =
    try handler(request)
    catch { case NonFatal(e) => Reply.text(500, e.toString) }

  private def readRequest(in: DataInputStream): Request = {
    val start = readLine(in).split(' ')
    val headers = Iterator
      .continually(readLine(in))
      .takeWhile(_.nonEmpty)
      .map(_.span(_ != ':'))
      .map { case (name, value) => name.toLowerCase(Locale.ROOT) -> value.drop(1).trim }
      .toMap
    val body = new Array[Byte](headers.get("content-length").fold(0)(_.toInt))
    new Request(requestCount.incrementAndGet(), start(0), start(1), headers, () => { in.readFully(body); body })
  }

  private def readLine(in: DataInputStream): String = {
    def next() = Some(in.read()).filter(_ >= 0).getOrElse(throw new EOFException).toChar
    Iterator.continually(next()).takeWhile(_ != '\n').mkString.stripSuffix("\r")
  }
}

object ScriptedServer {
  private val usedPorts = ConcurrentHashMap.newKeySet[Int]()

  /** The URL of a server that has stopped. */
  def deadUrl(): String = {
    val server = new ScriptedServer
    server.close()
    server.url
  }

  // Never the same port twice, because the engine remembers what it has learned about an address.
  private def listen(sockets: ServerSocketFactory): ServerSocket = {
    val listener = sockets.createServerSocket(0, 256, InetAddress.getByName("127.0.0.1"))
    if (usedPorts.add(listener.getLocalPort)) listener
    else
      try listen(sockets)
      finally listener.close()
  }
}
