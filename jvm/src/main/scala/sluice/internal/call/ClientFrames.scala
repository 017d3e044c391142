package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, Literal}

import sluice.internal.frame.FrameId

/** Spark Connect analyses a DataFrame anew for each action. The Python package therefore marks each call with one more
  * argument, by which the server knows it again.
  */
private[call] final class ClientFrames {
  private val byMark = new java.util.LinkedHashMap[String, FrameId](16, 0.75f, true) {
    override def removeEldestEntry(eldest: java.util.Map.Entry[String, FrameId]): Boolean = size > ClientFrames.Most
  }

  def apply(mark: Expression): FrameId = synchronized(byMark.computeIfAbsent(mark.children.head.sql, _ => new FrameId))
}

private[call] object ClientFrames {
  private val Most = 10000

  def isMark(argument: Expression): Boolean = argument match {
    case Alias(_: Literal, "_sluice_frame") => true
    case _ => false
  }
}
