package sluice.internal.routing

import java.util.Collections

import sluice.internal.host.Host

/** Whether a deployment has ever answered, on this executor or elsewhere in the query. */
private final class AnswerHistory(deployment: String) {
  private val news = Host.current.currentTask.answerNews(deployment)
  private var isNoted = false

  def noteAnswer(): Unit = if (!isNoted) {
    isNoted = true
    AnswerHistory.answered.put(deployment, ())
  }

  def hasAnswered: Boolean = AnswerHistory.answered.containsKey(deployment) || news.exists(_.count > 0)
}

private object AnswerHistory {

  /** A streaming job may make a new scorer for each batch. */
  private val MostDeployments = 1000

  private val answered = Collections.synchronizedMap(new java.util.LinkedHashMap[String, Unit](16, 0.75f, true) {
    override def removeEldestEntry(eldest: java.util.Map.Entry[String, Unit]): Boolean = size > MostDeployments
  })
}
