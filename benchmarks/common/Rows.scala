package sluice.benchmarks

import java.lang.Float.floatToRawIntBits
import java.util.SplittableRandom

import sluice.{Features, Score}

/** The rows of every benchmark, and the scores that the load server must give them. */
object Rows {
  val Width = 100
  val EmbeddingWidth = 1536

  def row(n: Long): Features = {
    val random = new SplittableRandom(n)
    val vector = new Array[Float](Width)
    vector.indices.foreach(i => vector(i) = random.nextFloat())
    Features(n.toString, vector)
  }

  /** As in server/formats.cpp. */
  def expected(row: Features): Score = {
    var sum = 0
    row.vector.indices.foreach(i => sum += floatToRawIntBits(row.vector(i)))
    Score(row.id, folded(sum))
  }

  def folded(sum: Int): Float = ((sum ^ (sum >>> 24)) & 0xffffff).toFloat

  /** As in server/formats.cpp. */
  def embedding(row: Features): Array[Float] = {
    val first = expected(row).score.toInt % 61 * EmbeddingWidth
    Array.tabulate(EmbeddingWidth)(i => (first + i) * -1640531535 / 3e10f)
  }

  // Made once and few enough for the cache, so that making rows is not measured. A prime, so that batches differ.
  private val pool = Array.tabulate(1009)(n => row(n.toLong))
  private val poolChecksums = pool.map(expected).scanLeft(0L)(_ + checksum(_))

  def iterator(rows: Long): Iterator[Features] = new Iterator[Features] {
    private var left = rows
    private var at = -1

    def hasNext: Boolean = left > 0
    def next(): Features = {
      left -= 1
      at = if (at + 1 == pool.length) 0 else at + 1
      pool(at)
    }
  }

  /** Consumes the scores of `iterator(count)`, in any order, and throws unless each id has its own score. */
  def check(scores: Iterator[Score], count: Long, countOnly: Boolean = false): Unit = {
    var rows, sum = 0L
    while (scores.hasNext) {
      sum += checksum(scores.next())
      rows += 1
    }
    val expectedSum = count / pool.length * poolChecksums.last + poolChecksums((count % pool.length).toInt)
    require(
      rows == count && (sum == expectedSum || countOnly),
      s"Wrong scores: $rows rows of $count, checksum $sum for $expectedSum"
    )
  }

  private def checksum(score: Score): Long = score.id.hashCode.toLong * floatToRawIntBits(score.score)
}
