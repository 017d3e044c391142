package sluice.core

import sluice.internal.host.{Metric, StageProgress}

class StageProgressSuite extends munit.FunSuite {
  private def rows(count: Long) = Map(Metric.Rows -> count)

  test("a known total gives the time left") {
    val progress = new StageProgress(tasks = 2, Some(100000), startedAt = 0)
    progress.update(1, rows(4000) ++ Map(Metric.InputTokens -> 1000L, Metric.OutputTokens -> 234L))
    progress.update(2, rows(6000) ++ Map(Metric.FailedRows -> 3L, Metric.Retries -> 7L))
    assertEquals(progress.lineIfDue(500), None)
    val line = "10,000 of 100,000 rows, 1,000 rows/s, 3 failed, 7 retries, 1,234 tokens, about 1 min 30 s left"
    assertEquals(progress.lineIfDue(10000), Some(line))
  }

  test("without one, the tasks that have ended give it, and a failed task's rows do not count") {
    val progress = new StageProgress(tasks = 4, None, startedAt = 0)
    progress.update(1, rows(5))
    assertEquals(progress.lineIfDue(10000), Some("5 rows, 0.5 rows/s, 0 failed"))
    progress.end(1, rows(8), succeeded = false)
    progress.end(2, rows(10), succeeded = true)
    assertEquals(progress.lineIfDue(2000000), Some("10 rows, 0.0 rows/s, 0 failed, about 1 h 40 min left"))
    assertEquals(
      progress.lastLine(2000000, succeeded = false),
      Some("10 rows, 0.0 rows/s, 0 failed, stopped after 33 min 20 s")
    )
  }

  test("what a failed task has spent stays in the line") {
    val progress = new StageProgress(tasks = 1, None, startedAt = 0)
    val tokens = Map(Metric.InputTokens -> 900L, Metric.OutputTokens -> 100L, Metric.CachedInputTokens -> 800L)
    progress.end(1, rows(5) ++ tokens + (Metric.Cost -> Metric.billionths(1234.5)), succeeded = false)
    progress.update(2, Map(Metric.ReasoningTokens -> 7L, Metric.Cost -> Metric.billionths(0.25)))
    val line = "0 rows, 0.0 rows/s, 0 failed, 1,000 tokens (800 cached, 7 reasoning), cost 1,234.75"
    assertEquals(progress.lineIfDue(10000), Some(line))
  }

  test("a day of waiting for a provider's batches shows their requests, in about two hundred lines") {
    val progress = new StageProgress(tasks = 1, None, startedAt = 0)
    progress.update(1, Map(Metric.BatchedRequests -> 50000L, Metric.EndedBatchedRequests -> 1200L))
    val lines = (0L to 86400000L by 10000L).flatMap(progress.lineIfDue(_))
    assertEquals(lines.head, "the provider's batches have ended 1,200 of 50,000 requests")
    assert(lines.size > 144 && lines.size < 250, lines.size)
  }

  test("an hour takes about a hundred lines, and a quick stage none") {
    val progress = new StageProgress(tasks = 1, None, startedAt = 0)
    assertEquals(progress.lastLine(900, succeeded = true), None)
    val lines = (0L to 3600000L by 100L).flatMap(progress.lineIfDue(_)).size
    assert(lines > 60 && lines < 120, lines)
  }
}
