package sluice.internal.routing

import java.util.concurrent.atomic.AtomicBoolean

import sluice.internal.host.{Host, RecentlyUsed}

/** Whether a deployment has ever answered, on this executor or elsewhere in the query. */
private final class AnswerHistory(deployment: String) {
  private val news = Host.current.currentTask.answerNews(deployment)
  private val here = AnswerHistory.answered(deployment)(new AtomicBoolean)

  def noteAnswer(): Unit = here.set(true)

  def hasAnswered: Boolean = here.get || news.exists(_.all.reports > 0)
}

private object AnswerHistory {

  /** A streaming job may make a new scorer for each batch. */
  private val answered = new RecentlyUsed[AtomicBoolean](1000)
}
