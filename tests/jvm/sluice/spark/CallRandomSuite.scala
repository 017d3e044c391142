package sluice.spark

import scala.util.Random

/** Random queries, each beside the same with an ordinary UDF. `SLUICE_SEEDS` sets how many. */
class CallRandomSuite extends CallSuite {
  override def munitTimeout = scala.concurrent.duration.Duration.Inf

  /** Every table has the columns `id`, `k` and `n`, and numbers stay small enough for a float. */
  private final class Queries(random: Random) {
    private def oneOf[T](choices: (() => T)*): T = choices(random.nextInt(choices.size))()
    private def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

    private def number(columns: Seq[String], depth: Int): String = {
      def inner = number(columns, depth - 1)
      def test = condition(columns, depth - 1)
      // Few forms, so that a call often comes twice.
      def call = s"f(${pick(columns: _*)}, ${pick(columns.last, "1")})"
      if (depth <= 0) oneOf(() => pick(columns: _*), () => call, () => random.nextInt(20).toString)
      else
        oneOf(
          () => call,
          () => s"f($inner, $inner)",
          () => s"($inner + $inner)",
          () => s"IF($test, $inner, $inner)",
          () => s"CASE WHEN $test THEN $inner WHEN $test THEN $inner END",
          () => s"coalesce(${columns.last}, $inner, $inner)",
          () => s"nullif($inner, $inner)"
        )
    }

    private def condition(columns: Seq[String], depth: Int): String = {
      def inner = condition(columns, depth - 1)
      def plain = s"${number(columns, depth - 1)} ${pick("<", ">", "<>")} ${pick(columns :+ "4" :+ "30": _*)}"
      if (depth <= 0) plain
      else oneOf(() => plain, () => s"($inner AND $inner)", () => s"($inner OR $inner)", () => s"NOT ($inner)")
    }

    def table(depth: Int): String = {
      val own = Seq("id", "k", "n")
      val both = Seq("a.id", "b.k", "a.n", "b.n")
      def inner = s"(${table(depth - 1)})"
      def value = number(own, 2)
      def joined(kind: String, on: String) =
        s"SELECT a.id, ${number(both, 1)} AS k, b.n FROM $inner a $kind JOIN $inner b ON a.id = b.id AND $on"
      if (depth <= 0) pick("SELECT * FROM t", "SELECT id, v AS k, nullif(v, 4) AS n FROM u")
      else
        oneOf(
          () => s"SELECT id, $value AS k, ${pick("n", value)} AS n FROM $inner",
          () => s"SELECT id, $value AS k, n FROM $inner WHERE ${condition(own, 2)}",
          () => s"SELECT * FROM $inner WHERE ${condition(own, 1)}",
          () => s"SELECT k AS id, max($value) AS k, ${number(Seq("k", "min(n)"), 1)} AS n FROM $inner GROUP BY 1",
          () => s"SELECT id, k, min($value) OVER (PARTITION BY ${number(own, 1)}) AS n FROM $inner",
          () => joined("INNER", condition(both, 1)),
          () => joined(pick("LEFT", "RIGHT", "FULL"), condition(Seq("b.k", "b.n"), 1)),
          () => s"SELECT * FROM $inner WHERE id ${pick("IN", "NOT IN")} (SELECT $value FROM $inner)",
          () => s"$inner UNION ${pick("", "ALL")} $inner",
          () => s"SELECT * FROM $inner order by ${number(own, 1)} + id, id, k, n LIMIT 20"
        )
    }
  }

  test("a query gives what it gives with a UDF") {
    val seeds = sys.env.get("SLUICE_SEEDS").fold(21)(_.toInt)
    interpreted {
      val sent = (1 to seeds).map(seed => assertLikeTwin(new Queries(new Random(seed * 7919L)).table(1 + seed % 3)))
      assert(sent.count(_ > 0) > seeds / 2)
    }
  }
}
