package sluice.internal

/** Owns a native stream, and keeps its lent buffers alive while a thread uses them.
  *
  * A task's completion or the garbage collector may close it from another thread. That only cancels a stream in use;
  * the thread that uses it frees it on leaving.
  */
private[internal] final class StreamHandle(plan: StreamPlan, tally: Tally) extends AutoCloseable {
  private val tenant = JobLimits.tenantFor(plan.settings)
  private val credentials = new Credentials(plan.settings)
  val id: Long = ServiceConfig.accepted(Native.open(plan.encode(credentials)))
  credentials.keepFresh(id)
  tenant.foreach(_.add(id, JobLimits.claim(plan.settings)))

  private var inUse = false
  private var closed = false

  /** @return false if it is closed */
  def enter(): Boolean = synchronized {
    inUse = !closed
    inUse
  }

  def leave(): Unit = synchronized {
    inUse = false
    if (closed) free()
  }

  def close(): Unit = synchronized {
    if (!closed) {
      closed = true
      if (inUse) Native.cancel(id) else free()
    }
  }

  private def free(): Unit = {
    tenant.foreach(_.remove(id))
    Native.close(id)
    tally.report()
  }
}
