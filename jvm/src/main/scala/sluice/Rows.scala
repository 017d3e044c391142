package sluice

/** One row to score. The id stays in the JVM and need not be unique. */
final case class Features(id: String, vector: Array[Float])

/** The model's answer for the row with this id. */
final case class Score(id: String, score: Float)

/** Why one row has no score.
  *
  * @param kind
  *   `invalid` if the row was never sent, `rejected` if the server refused it; docs/failures.md lists the others
  * @param status
  *   the HTTP status, if there was one
  */
final case class ScoreError(kind: String, status: Option[Int], message: String)

/** A row's score or its error, never both. It has neither if `onNull=skip` skipped it. */
final case class ScoreResult(id: String, score: Option[Float], error: Option[ScoreError])
