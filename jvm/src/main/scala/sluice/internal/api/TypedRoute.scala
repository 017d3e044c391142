package sluice.internal.api

import sluice.{Features, Score, ScoreResult, SluiceException}
import sluice.internal.wire
import sluice.internal.columns.{BatchWriter, Field, ScoredBatch}
import sluice.internal.host.{Host, Metrics}
import sluice.internal.options.{CacheOptions, FailureOptions, FlowOptions, Settings}
import sluice.internal.stream.{Feed, PartitionScorer, Pump, ScoredIterator, StreamPlan, Substitutes}

/** `Features` in, `Score` or `ScoreResult` out. */
private[sluice] object TypedRoute {
  private type Ids = Array[String]

  def score(settings: Settings): Iterator[Features] => Iterator[Score] =
    score(settings, Host.current.newMetrics(settings.reporting))

  def score(settings: Settings, metrics: Metrics): Iterator[Features] => Iterator[Score] = {
    if (settings.keepsFailedRows)
      throw new IllegalArgumentException("A Score has no room for an error. With onError=keep, call tryScore.")
    // Where `skip` is only the protocol's default, a null vector is a bad row.
    if (settings.skipsNulls && settings.isSet(FailureOptions.onNull))
      throw new IllegalArgumentException("A Score has no room for a null. With onNull=skip, call tryScore.")
    scorer[Score](plan(settings, keepFailedRows = false, skipNulls = false), scores(_, _, metrics))
  }

  def tryScore(settings: Settings): Iterator[Features] => Iterator[ScoreResult] = {
    val metrics = Host.current.newMetrics(settings.reporting)
    scorer[ScoreResult](plan(settings, keepFailedRows = true, settings.skipsNulls), results(_, _, metrics))
  }

  private def plan(settings: Settings, keepFailedRows: Boolean, skipNulls: Boolean) = StreamPlan(
    settings,
    inputs = Vector(Field.listOf("vector", wire.Type.Float32).copy(required = !skipNulls)),
    outputs = Vector(Field("", wire.Type.Float32)),
    settings(FlowOptions.ordered),
    keepFailedRows,
    skipNulls
  )

  private def scorer[Out](plan: StreamPlan, score: (StreamPlan, Iterator[Features]) => Iterator[Out]) = {
    CacheOptions.refuseOn("an iterator of Features", "Score a DataFrame.", plan.settings)
    Substitutes.refuseOn("an iterator of Features", "Score a DataFrame.", plan.settings)
    if (Host.current ne Host.Plain) Limits.watchCurrentSession()
    new PartitionScorer(plan, score)
  }

  private def scores(plan: StreamPlan, rows: Iterator[Features], metrics: Metrics): Iterator[Score] =
    new ScoredIterator[Ids, Score](new Pump(plan, new FeaturesFeed(rows), metrics)) {
      protected def emit(batch: ScoredBatch[Ids], row: Int): Score =
        Score(batch.kept(row), scoreOf(batch, row - batch.first))
    }

  private def results(plan: StreamPlan, rows: Iterator[Features], metrics: Metrics): Iterator[ScoreResult] =
    new ScoredIterator[Ids, ScoreResult](new Pump(plan, new FeaturesFeed(rows), metrics)) {
      protected def emit(batch: ScoredBatch[Ids], place: Int): ScoreResult = {
        val row = place - batch.first
        val score = if (batch.hasScore(row)) Some(scoreOf(batch, row)) else None
        ScoreResult(batch.kept(place), score, Option(batch.error(row)))
      }
    }

  // Servers that cannot spell NaN in JSON send null for it.
  private def scoreOf(batch: ScoredBatch[Ids], row: Int): Float = {
    val scores = batch.columns(0)
    if (scores.isNull(row)) Float.NaN else scores.getFloat(row)
  }

  private final class FeaturesFeed(rows: Iterator[Features]) extends Feed[Ids] {
    private val StringOverheadBytes = 48
    private val ShownIdLength = 200

    def hasNext: Boolean = rows.hasNext

    def fill(batch: BatchWriter): Ids = {
      val vectors = batch.column(0)
      var ids = new Array[String](batch.expectedRows)
      var more = true
      while (more) {
        val row = rows.next()
        if (row == null) throw new SluiceException("invalid", None, "The input holds a null Features. Filter it out.")
        if (batch.rows == ids.length) ids = java.util.Arrays.copyOf(ids, 2 * ids.length)
        ids(batch.rows) = row.id
        if (row.vector == null) vectors.putNull()
        else {
          vectors.items.putFloats(row.vector)
          vectors.endList()
        }
        more = batch.endRow(if (row.id == null) 0 else StringOverheadBytes + 2 * row.id.length) && rows.hasNext
      }
      ids
    }

    def describe(ids: Ids, row: Int): String = s"the row with id '${String.valueOf(ids(row)).take(ShownIdLength)}'"

    override def howToKeep: String = "call tryScore in place of score"
  }
}
