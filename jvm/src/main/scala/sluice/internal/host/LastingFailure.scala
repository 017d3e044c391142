package sluice.internal.host

import scala.util.control.NonFatal

import org.apache.spark.TaskContext
import org.apache.spark.util.TaskFailureListener

import sluice.SluiceException

/** A failure that each attempt of a task would pay to meet again. Spark has no way for a task to say so. The attempt
  * therefore leaves it for the later ones, under the id of its stage, which is another in each action.
  */
private[host] final class LastingFailure(task: TaskContext, keepsAny: Boolean = false) extends TaskFailureListener {
  private val MostCauses = 20
  private val name = s"sluice: the failure of partition ${task.partitionId()} in stage ${task.stageId()}"

  def ofEarlierAttempt: Option[SluiceException] =
    ifPossible(Blocks.get(name)).flatten.map(_.split("\n", 3)).map { lines =>
      new SluiceException(lines(0), Some(lines(1)).filter(_.nonEmpty).map(_.toInt), lines(2))
    }

  // Spark calls it before the driver hears of the failure, and not for one that the user's code has caught.
  def onTaskFailure(context: TaskContext, error: Throwable): Unit =
    Iterator.iterate(error)(_.getCause).takeWhile(_ != null).take(MostCauses).foreach {
      case ours: SluiceException if keepsAny || ours.wouldRepeat =>
        val text = Seq(ours.kind, ours.status.mkString, ours.getMessage).mkString("\n")
        ifPossible(if (Blocks.get(name).isEmpty) Blocks.put(name, text))
      case _ =>
    }

  // It only saves requests, so a Spark whose internals differ goes without.
  private def ifPossible[A](action: => A): Option[A] =
    try Some(action)
    catch {
      case failure @ (_: LinkageError | NonFatal(_)) =>
        Log.warn(s"A task cannot tell its other attempts of a failure ($failure), so each of them may send its rows.")
        None
    }
}
