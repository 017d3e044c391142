package sluice.internal.host

import java.util.concurrent.atomic.AtomicBoolean

import scala.concurrent.duration._
import scala.util.control.NonFatal

/** What one executor knows of the answers that a scorer gets anywhere in a stage. Alone, it could not tell a service
  * that is down from one whose room the others take.
  *
  * @param askDriver
  *   takes whether this executor has been answered since it last asked, and gives how often any has said so
  */
private[sluice] final class AnswerNews(askDriver: Boolean => Long) {
  private val isAsking, wasAnswered = new AtomicBoolean
  @volatile private var nextQuestion = Deadline.now
  @volatile private var heard = 0L

  def noteAnswer(): Unit = wasAnswered.set(true)

  /** It changes when some executor has been answered. No task waits for the driver, so it is a little behind. */
  def count: Long = {
    if (nextQuestion.isOverdue() && isAsking.compareAndSet(false, true)) {
      val thread = new Thread(() => ask(), "sluice-answers")
      thread.setDaemon(true)
      thread.start()
    }
    heard
  }

  private def ask(): Unit =
    try heard = askDriver(wasAnswered.getAndSet(false))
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
