package sluice.spark

import scala.util.Random

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.rows.KeptRows

/** The rows that wait in the JVM for their scores. */
class KeptRowsSuite extends munit.FunSuite {
  private def row(words: Int, random: Random) = {
    val bytes = new Array[Byte](8 * words)
    random.nextBytes(bytes)
    val made = new UnsafeRow(0)
    made.pointTo(bytes, bytes.length)
    made
  }

  private def arraysOf(kept: KeptRows) =
    (0 until kept.rows).map(kept.point(new UnsafeRow(0), _).getBaseObject.asInstanceOf[Array[Byte]]).distinct

  test("rows of any size come back as they went in, batch after batch") {
    for (seed <- 1 to 40) {
      val random = new Random(seed)
      val kept = new KeptRows(random.nextInt(1 << random.nextInt(20)))
      for (_ <- 1 to 6) {
        val bits = 1 + random.nextInt(16)
        val rows = Vector.fill(random.nextInt(200))(row(random.nextInt(1 << random.nextInt(bits)), random))
        kept.restart(0)
        rows.foreach(kept.add)
        assertEquals(kept.size, rows.map(_.getSizeInBytes).sum, s"seed $seed")
        assertEquals(rows.indices.map(kept.point(new UnsafeRow(0), _)).toVector, rows, s"seed $seed")
      }
    }
  }

  test("the repeats of one input need no large array, and little more than their own bytes") {
    for (words <- Seq(7, 4100)) {
      val repeated = row(words, new Random(1))
      val kept = new KeptRows(0)
      while (kept.size < (8 << 20)) kept.addUnsent(repeated, KeptRows.Repeat)
      val lengths = arraysOf(kept).map(_.length)
      assert(lengths.max <= (64 << 10), lengths.max)
      assert(lengths.sum <= kept.size + (64 << 10), lengths.sum)
    }
  }
}
