package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, Literal}

import sluice.internal.frame.FrameId
import sluice.internal.host.RecentlyUsed

/** Spark Connect analyses a DataFrame anew for each action. The Python package therefore marks each call with one more
  * argument, by which the server knows it again.
  */
private[call] final class ClientFrames {
  private val byMark = new RecentlyUsed[FrameId](ClientFrames.Most)

  def apply(mark: Expression): FrameId = byMark(mark.children.head.sql)(new FrameId)
}

private[call] object ClientFrames {
  private val Most = 10000

  def isMark(argument: Expression): Boolean = argument match {
    case Alias(_: Literal, "_sluice_frame") => true
    case _ => false
  }
}
