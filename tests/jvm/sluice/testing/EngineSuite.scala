package sluice.testing

import scala.collection.mutable
import scala.concurrent.duration._

import sluice.internal.engine.{Engine, Gauges}

/** A suite that scores rows. Each test must leave the engine holding nothing but idle connections. */
abstract class EngineSuite extends munit.FunSuite {
  private val servers = mutable.Buffer.empty[ScriptedServer]

  override def munitTimeout: Duration = 3.minutes

  /** A server that lasts until the test ends. */
  protected def serve(handler: Request => Reply = Model.handler()): ScriptedServer = {
    servers += new ScriptedServer(handler)
    servers.last
  }

  /** Repeats assertions until they hold, for what another thread is about to do. */
  protected def eventually(assertions: => Unit): Unit = {
    val deadline = 20.seconds.fromNow
    def holds =
      try { assertions; true }
      catch { case _: AssertionError if deadline.hasTimeLeft() => false }
    while (!holds) Thread.sleep(5)
  }

  protected def assertContains(text: String, parts: String*)(implicit at: munit.Location): Unit =
    parts.foreach(part => assert(text.contains(part), s"'$part' is missing from: $text"))

  protected def gauges(): Gauges = Engine.gauges()

  protected def assertEngineIdle()(implicit at: munit.Location): Unit = eventually {
    val now = gauges()
    val held = (now.streams, now.requests, now.bytes, now.connections - now.idleConnections)
    assertEquals(held, (0L, 0L, 0L, 0L), "streams, requests, bytes and busy connections left over")
  }

  // The servers close last, since a closed socket would free what the engine had failed to.
  override def afterEach(context: AfterEach): Unit =
    try assertEngineIdle()
    finally {
      servers.foreach(_.close())
      servers.clear()
    }
}
