package sluice.internal.host

import java.nio.ByteBuffer
import java.util.concurrent.atomic.{AtomicBoolean, AtomicReference}

import scala.concurrent.duration._
import scala.util.control.NonFatal

/** How many reports of answers there were, the most rows in one answer, and the longest that one took.
  *
  * @param isAnyHeld
  *   the service has taken a request and kept it for a while. That is news only once, since it is no progress.
  */
private[sluice] final case class Answers(
    reports: Long,
    mostRows: Long,
    slowestNanos: Long,
    isAnyHeld: Boolean = false
) {
  def +(more: Answers): Answers =
    Answers(
      reports + more.reports,
      mostRows.max(more.mostRows),
      slowestNanos.max(more.slowestNanos),
      isAnyHeld || more.isAnyHeld
    )

  def bytes: Array[Byte] =
    ByteBuffer
      .allocate(Answers.Bytes)
      .putLong(reports)
      .putLong(mostRows)
      .putLong(slowestNanos)
      .put((if (isAnyHeld) 1 else 0).toByte)
      .array
}

private[sluice] object Answers {
  val Empty: Answers = Answers(0, 0, 0)
  val Held: Answers = Empty.copy(isAnyHeld = true)
  val Bytes: Int = 3 * java.lang.Long.BYTES + 1

  def read(bytes: Array[Byte]): Answers = {
    val numbers = ByteBuffer.wrap(bytes)
    Answers(numbers.getLong(), numbers.getLong(), numbers.getLong(), numbers.get() != 0)
  }
}

/** What one executor knows of the answers that a scorer gets anywhere in a stage. Alone, it could not tell a service
  * that is down from one whose room the others take.
  *
  * @param askDriver
  *   takes this executor's answers since it last asked, and gives the sum of all executors'
  */
private[sluice] final class AnswerNews(askDriver: Answers => Answers) {
  private val isAsking = new AtomicBoolean
  private val unreported = new AtomicReference(Answers.Empty)
  @volatile private var nextQuestion = Deadline.now
  @volatile private var heard = Answers.Empty

  def note(own: Answers): Unit = { unreported.accumulateAndGet(own, _ + _); () }

  /** It changes when some executor has been answered. No task waits for the driver, so it is a little behind. */
  def all: Answers = {
    if (nextQuestion.isOverdue() && isAsking.compareAndSet(false, true)) {
      val thread = new Thread(() => ask(), "sluice-answers")
      thread.setDaemon(true)
      thread.start()
    }
    heard
  }

  private def ask(): Unit =
    try heard = askDriver(unreported.getAndSet(Answers.Empty))
    catch { case _: LinkageError | NonFatal(_) => () } // Each executor then goes by its own answers.
    finally {
      nextQuestion = AnswerNews.Pause.fromNow
      isAsking.set(false)
    }
}

private object AnswerNews {

  /** News goes there and back well within `startupTimeout`, and a thousand executors ask 500 times a second. */
  private val Pause = 2.seconds
}
