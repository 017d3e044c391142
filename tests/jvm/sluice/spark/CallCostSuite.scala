package sluice.spark

import org.apache.spark.sql.functions.{col, rand, when}

import sluice.sql.syntax._

/** Counts at the server the rows that a query pays for. `t` has 100 rows, and `u` 10 whose ids are among them. */
class CallCostSuite extends CallSuite {
  private val costs = Seq(
    "SELECT id, f(id, k) FROM t" -> 100,
    "SELECT count(*) FROM (SELECT f(id, k) FROM t)" -> 0,
    "SELECT f(id, k), f(id, k) + 1, f(t.id, t.k) FROM t" -> 100,
    "SELECT f(f(id, k), 1), f(id, k) FROM t" -> 200,
    "SELECT * FROM (SELECT id, f(id, k) AS p FROM t) WHERE p > 50" -> 100,
    "SELECT * FROM (SELECT id, f(id + 1, k) AS p FROM t) WHERE p > 50 AND id < 60 AND p < 70" -> 60,
    "SELECT * FROM (SELECT CASE WHEN id < 10 THEN f(id, k) END AS p FROM t) WHERE p > 5" -> 10,
    "SELECT f(id, k) AS p, p + 1 FROM t" -> 100,
    "SELECT CASE WHEN id < 10 THEN f(id, k) END FROM t" -> 10,
    "SELECT CASE WHEN id >= 30 THEN 0 WHEN n > 0 THEN 1 ELSE f(id, k) END FROM t" -> 9,
    "SELECT CASE WHEN id >= 10 THEN 0 WHEN f(id, k) > 12 THEN f(k, 1) END FROM t" -> 15,
    "SELECT CASE WHEN id < 0 THEN f(id, k) END FROM t" -> 0,
    "SELECT IF(id < 10, f(id, k), 0), IF(id < 5 OR id >= 90, f(id, k), 0) FROM t" -> 20,
    "SELECT IF(f(id, 0) < 10, f(id, 1), 0), IF(f(id, 1) >= 7, f(id, 0), 0) FROM t" -> 200,
    "SELECT IF(k = 0, 0, f(id / k, 1)) > 1000 FROM t" -> 90,
    "SELECT coalesce(n, f(id, k)) FROM t" -> 14,
    "SELECT nvl(n, f(id, k)), nvl2(n, 0, f(id, k)) FROM t" -> 14,
    "SELECT id < 10 AND f(id, k) > 5 FROM t" -> 10,
    "SELECT id >= 10 OR f(id, k) > 5 FROM t" -> 10,
    "SELECT id FROM t WHERE f(id, k) > 5 AND id < 10" -> 10,
    "SELECT id FROM t WHERE k > 0 OR n = 0 AND f(id, k) > 5" -> 2,
    "SELECT id FROM t WHERE f(id, k) BETWEEN 5 AND 20" -> 100,
    "SELECT id, f(id, k) FROM t WHERE id < 10 OR f(id, k) > 90" -> 100,
    "SELECT k, avg(f(id, n)), max(f(id, n)) FROM t GROUP BY k" -> 100,
    "SELECT sum(f(id, k)) FILTER (WHERE id < 10) FROM t" -> 10,
    "SELECT count(DISTINCT f(k, 1)), count(DISTINCT n) FROM t" -> 100,
    "SELECT f(k, sum(id)) FROM t GROUP BY k HAVING f(k, sum(id)) > 950" -> 10,
    "SELECT f(k, 1), count(*) FROM t GROUP BY f(k, 1)" -> 100,
    "SELECT f(k, 1), count(*) FROM t GROUP BY ROLLUP (k)" -> 11,
    "SELECT * FROM (SELECT k, f(k, 1) AS p FROM (SELECT DISTINCT id % 10 AS k FROM t)) WHERE p > 5" -> 10,
    "SELECT id FROM t ORDER BY f(id, k) DESC, id" -> 100,
    "SELECT id, f(id, k) AS p FROM t ORDER BY p, id LIMIT 3" -> 100,
    "SELECT id, f(id, k) FROM t ORDER BY k DESC, id" -> 100,
    "SELECT f(id, k) FROM t ORDER BY n DESC, id LIMIT 3" -> 3,
    "SELECT f(id, k) FROM (SELECT * FROM t ORDER BY id DESC LIMIT 3)" -> 3,
    "SELECT id, rank() OVER (PARTITION BY k ORDER BY f(id, n)), f(id, n) FROM t" -> 100,
    "SELECT f(id, sum(n) OVER (PARTITION BY k)) FROM t" -> 100,
    "SELECT id FROM t WHERE id > (SELECT max(f(id, v)) / 2 FROM u)" -> 10,
    "SELECT id FROM t WHERE id IN (SELECT f(id, v) FROM u)" -> 10,
    "SELECT id, (SELECT max(f(id, v)) FROM u WHERE v = k) FROM t" -> 10,
    "SELECT id FROM u WHERE EXISTS (SELECT 1 FROM t WHERE t.id = f(u.id, v))" -> 10,
    "SELECT f(a, b) FROM VALUES (1, 2), (3, NULL) AS rows(a, b)" -> 2,
    "SELECT f(1, 2)" -> 1,
    "SELECT explode(array(f(id, v), 1)) FROM u" -> 10,
    "SELECT transform(array(1, 2), x -> IF(x > 1, f(id, v), x)) FROM u" -> 10,
    "SELECT f(k, v) FROM t JOIN u USING (id) WHERE f(k, v) > 5" -> 10,
    "SELECT f(v, 1) FROM t LEFT JOIN (SELECT * FROM u WHERE f(v, 1) > 5) USING (id)" -> 110,
    "SELECT k FROM u JOIN t USING (id) WHERE f(id, 1) > 50" -> 10,
    "SELECT k FROM t JOIN u ON t.id = u.id WHERE f(u.id, 1) > 50" -> 10,
    "SELECT k, f(k, 1) AS p FROM t GROUP BY k HAVING p > 4" -> 10,
    "SELECT k, sum(IF(k = 0, raise_error('zero'), 1)) FROM t WHERE f(k, 0) > 0 GROUP BY k" -> 100,
    "SELECT k, sum(f(id, 1)) FROM t WHERE f(k, 0) > 7 GROUP BY k" -> 120,
    "SELECT k, sum(f(id, 1)) FROM t GROUP BY CUBE (k, n)" -> 100,
    "SELECT id FROM t WHERE f(id, k) > 0 AND EXISTS (SELECT 1 FROM u WHERE u.id = t.id)" -> 10,
    "SELECT f(t.id, 1) FROM t JOIN u ON t.id = u.id AND f(t.id, 1) > v + 20" -> 10,
    // Spark moves these filters below the join.
    "SELECT /*+ BROADCAST(u) */ id FROM t JOIN u USING (id) WHERE f(id, k) > 0 ORDER BY id" -> 10,
    "SELECT * FROM (SELECT f(t.id, k) AS p FROM t JOIN u USING (id)) WHERE p > 5" -> 10,
    "SELECT v, f(t.id, k) FROM t JOIN u USING (id) WHERE f(t.id, k) > 5" -> 10,
    "SELECT v FROM t, u WHERE f(t.id, n) > 5 AND string(t.id + 1) = string(int(u.id) + 1) AND v < 4" -> 4,
    "SELECT a.v FROM t JOIN u a ON a.v = t.k JOIN u b ON b.id = t.id WHERE f(t.id, n) > 5" -> 10,
    "SELECT t.id FROM t LEFT JOIN u a ON a.v = t.k JOIN u b ON b.id = t.id WHERE f(t.id, n) > 5" -> 10,
    "SELECT t.id FROM t LEFT JOIN u USING (id) WHERE v IS NULL AND f(t.id, n) > 5" -> 90,
    "SELECT v FROM t JOIN u USING (id) WHERE f(t.id, n) > 45 AND f(v, n) > 0" -> (10 + 6),
    "SELECT id FROM (SELECT *, f(k, n) AS p FROM t) JOIN u USING (id) WHERE p > 5" -> 7,
    "SELECT * FROM (SELECT *, f(id, n) AS p, f(id, 1) AS q FROM t) JOIN u USING (id) WHERE p > 45" -> (10 + 6),
    "SELECT p, k FROM (SELECT *, f(id, v) AS p FROM u) a JOIN t ON k = v AND k < 3 WHERE p > 5" -> 3,
    "SELECT p FROM (SELECT f(id, 0) AS p FROM t) JOIN u ON p = v WHERE p > 5" -> 100,
    // Spark copies the filter to the other side, which has a part of the argument as a column.
    "SELECT * FROM (SELECT id, (id + 1) * 2 AS x FROM u) JOIN (SELECT id, id + 1 AS y FROM t) USING (id) WHERE f(x, 1) > 0" -> 10,
    "SELECT t.id FROM t JOIN (SELECT int(id) AS i FROM u) ON t.id = i WHERE f(t.id, 1) > 0" -> 10,
    // The join repeats each of the rows that it keeps ten times.
    "SELECT t.id FROM t JOIN u ON k = v AND k < 3 WHERE f(u.id, v) > 5" -> 3,
    // The call keeps the key from failing.
    "SELECT v FROM (SELECT * FROM t WHERE f(k, 0) > 0) JOIN u ON IF(k = 0, raise_error('zero'), k) = v" -> 100,
    // It keeps a column from failing, which it uses only under a condition.
    "SELECT z FROM (SELECT k, id / k AS z FROM t WHERE coalesce(IF(k = 0, NULL, f(id / k, 1)), 0) > 0), u WHERE k = v" -> 90
  )

  for (group <- costs.grouped(13))
    test(s"queries pay for the rows that need it, from: ${group.head._1}") {
      val differing = interpreted(group.map { case (query, rows) => (query, rows.toLong, assertLikeTwin(query)) })
      assertEquals(differing.filter(found => found._2 != found._3).mkString("\n"), "", "query, needed, sent")
    }

  test("with dedupe=false, a filter's call stays below a join that repeats its rows") {
    scorer.option("dedupe", false).register(spark, "f")
    assertEquals(assertLikeTwin("SELECT t.id FROM t JOIN u ON k = v WHERE f(u.id, v) > 5"), 10L)
  }

  private val bigAndSmall = "range(0, 200000, 1, 2) big JOIN range(10) small ON big.id % 10 = small.id % 10"

  test("a limit does not make a filter's call send a join's small table again and again") {
    val rows = s"FROM $bigAndSmall WHERE f(small.id, 0) > 100"
    assertEquals(assertLikeTwin(s"SELECT big.id $rows LIMIT 5"), 10L)
    assertEquals(assertLikeTwin(s"SELECT DISTINCT big.id, small.id $rows LIMIT 5"), 10L)
  }

  test("a limit stops a filter's call on a join's big table early") {
    for (limit <- Seq(5, 10002)) {
      val query = spark.sql(s"SELECT big.id FROM $bigAndSmall WHERE f(big.id, 0) >= 0 LIMIT $limit")
      val sent = sentBy(assertEquals(query.collect().length, limit))
      assert(sent < 1000 + 10 * limit, s"$sent rows for $limit")
    }
  }

  test("the table function scores the rows that it is given, whatever follows") {
    val joined = "f(TABLE(SELECT * FROM t JOIN u USING (id)), 'id', 'k')"
    val wanted = (1 to 9).map(i => s"[${10.0 * i}]").toVector
    assertEquals(
      sentBy(assertEquals(texts(spark.sql(s"SELECT score FROM $joined WHERE score > 5")).sorted, wanted)),
      10L
    )
    assertEquals(sentBy(spark.sql(s"SELECT * FROM $joined WHERE v < 3").collect()), 3L)
    assertEquals(sentBy(assertEquals(spark.sql(s"SELECT * FROM $joined").count(), 10L)), 0L)
    assertEquals(sentBy(spark.sql("SELECT sum(score) FROM (SELECT * FROM f(TABLE(u)) LIMIT 4)").collect()), 4L)
  }

  test("a sorted write and a partitioning by range score each row once") {
    val scored = spark.table("t").score(scorer, Seq("id", "k"))
    assertEquals(
      sentBy(scored.orderBy("id").write.partitionBy("k").parquet(newDirectory().resolve("t").toString)),
      100L
    )
    assertEquals(sentBy(scored.repartitionByRange(2, col("score")).collect()), 100L)
  }

  test("a random condition is drawn once") {
    val drawn = spark.range(2000).select(when(rand() < 0.1, scorer(col("id"), col("id") * 0 + 1)).otherwise(-1).as("p"))
    var scores = Array.empty[Any]
    val sent = sentBy { scores = drawn.collect().map(_.get(0)) }
    assert(!scores.contains(null) && sent > 0)
    assertEquals(scores.count(_ != -1.0).toLong, sent)
  }

  test("long runs of rows that are not sent keep their order, and wait in bounded batches") {
    scorer.option("maxMemory", "1m").option("details", true).register(spark, "f")
    val query =
      "SELECT id, IF(id % 100000 = 99999, f(id, 0).value, -id), repeat('x', id % 50) FROM range(0, 350000, 1, 1)"
    val sent = sentBy {
      val found = spark.sql(query).collect().map(row => row.getLong(0) -> row.getDouble(1).toLong)
      assert(found.sameElements((0L until 350000).map(id => id -> (if (id % 100000 == 99999) id else -id))))
    }
    assertEquals(sent, 3L)
  }

  test("a cached result is not scored again") {
    val cached = spark.table("t").withColumn("p", scorer(col("id"), col("k"))).persist()
    try assertEquals(sentBy((cached.collect(), cached.where("p > 5").collect())), 100L)
    finally cached.unpersist()
  }
}
