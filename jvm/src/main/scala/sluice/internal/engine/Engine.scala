package sluice.internal.engine

import java.lang.ref.{PhantomReference, ReferenceQueue}
import java.nio.ByteBuffer
import java.util.concurrent.ConcurrentHashMap

import scala.util.control.NonFatal

import sluice.SluiceException
import sluice.internal.{wire, Native}
import sluice.internal.host.{Host, Log}
import sluice.internal.text.Utf8

/** The JVM's half of the process-wide runtime, started by the first stream. */
object Engine {
  private val ShutdownDeadlineMillis = 2000
  private val MaintenanceMillis = 250L
  private val IdleRounds = 20

  private val abandoned = new ReferenceQueue[AnyRef]
  private val watches = ConcurrentHashMap.newKeySet[Watch]()

  @volatile private var isLoaded = false
  private var hasHousekeeper = false

  private lazy val loadFailure: Option[SluiceException] = {
    val failure = Library.load()
    isLoaded = failure.isEmpty
    failure
  }

  private[internal] def start(): Unit =
    loadFailure.foreach(first => throw new SluiceException(first.kind, None, first.getMessage, first.getCause))

  def gauges(): Gauges = {
    start()
    val now = wire.Gauges.getRootAsGauges(ByteBuffer.wrap(Native.gauges()))
    Gauges(now.streams, now.requests, now.connections, now.idleConnections, now.bytes)
  }

  /** Does not load the library into a process that has scored nothing. */
  private[internal] def gaugesIfStarted(): Option[Gauges] = if (isLoaded) Some(gauges()) else None

  /** Closes `resource` once `owner` is unreachable, unless the watch itself is closed first. */
  private[internal] final class Watch(owner: AnyRef, resource: AutoCloseable)
      extends PhantomReference[AnyRef](owner, abandoned)
      with AutoCloseable {
    watches.add(this)
    startHousekeeper()

    def close(): Unit = {
      watches.remove(this)
      resource.close()
    }
  }

  private[internal] def drainLog(): Unit = Option(Native.drainLog()).foreach { bytes =>
    val log = wire.Log.getRootAsLog(ByteBuffer.wrap(bytes))
    (0 until log.recordsLength).map(i => log.records(i)).foreach(r => Log.write(r.level, Utf8(r.messageAsByteBuffer)))
  }

  private def startHousekeeper(): Unit = watches.synchronized {
    if (!hasHousekeeper) {
      val thread = new Thread(() => keepHouse(), "sluice-housekeeper")
      thread.setDaemon(true)
      thread.setContextClassLoader(getClass.getClassLoader)
      thread.start()
      hasHousekeeper = true
    }
  }

  /** The thread and the hook end soon after the last stream, since either would keep a session's classes for ever. */
  private def keepHouse(): Unit = {
    val hook = Host.current.onShutdown { () =>
      Native.shutdown(ShutdownDeadlineMillis)
      drainLog()
    }
    var idleRounds = 0
    def goesOn = watches.synchronized {
      idleRounds = if (watches.isEmpty) idleRounds + 1 else 0
      hasHousekeeper = idleRounds <= IdleRounds
      hasHousekeeper
    }
    while (goesOn) maintain()
    hook.close()
  }

  private def maintain(): Unit =
    try {
      Option(abandoned.remove(MaintenanceMillis)).collect { case watch: Watch => watch }.foreach(_.close())
      drainLog()
    } catch {
      // Spark halts the executor for whatever escapes a thread.
      case NonFatal(_) | _: InterruptedException | _: OutOfMemoryError => ()
    }
}
