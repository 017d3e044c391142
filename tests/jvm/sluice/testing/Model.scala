package sluice.testing

import sluice.{Features, Score}

/** A `raw` model whose score depends on every value of a row and on their order, and rows to feed it. */
object Model {
  val Width = 4

  def score(vector: Array[Float]): Float = vector.indices.foldLeft(0f)((sum, i) => sum + (i + 1) * vector(i))

  def scores(request: Request, width: Int = Width): Vector[Float] = request.rows(width).map(score)

  def handler(width: Int = Width): Request => Reply = request => Reply.scores(scores(request, width))

  /** Its first value is `n`, so that a handler can tell the rows apart. Scores are exact below ten million. */
  def row(n: Long, width: Int = Width): Features =
    Features(s"row-$n", Array.tabulate(width)(i => if (i == 0) n.toFloat else ((n + i) % 7).toFloat))

  def rows(count: Int, width: Int = Width): Iterator[Features] = Iterator.range(0, count).map(n => row(n.toLong, width))

  def expected(count: Int, width: Int = Width): Vector[Score] =
    rows(count, width).map(row => Score(row.id, score(row.vector))).toVector
}
