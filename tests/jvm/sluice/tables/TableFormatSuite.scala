package sluice.tables

import sluice.spark.CallSuite

/** UPDATE, MERGE and DELETE. The JVM has the jars of Delta or Iceberg, and `sluice.format` says which. */
class TableFormatSuite extends CallSuite {
  private val format = sys.props("sluice.format")

  private def change(statement: String): (Vector[String], Long) = {
    spark.sql("DROP TABLE IF EXISTS default.target PURGE")
    spark.sql(s"CREATE TABLE default.target USING $format AS SELECT *, double(-1) AS p FROM t")
    val sent = sentBy(spark.sql(statement))
    texts(spark.table("default.target")).sorted -> sent
  }

  private val merge = "MERGE INTO default.target a USING"

  // A condition is evaluated once to find the files, and once more to rewrite them.
  for (
    (statement, rows) <- Seq(
      "UPDATE default.target SET p = f(id, k) WHERE id < 10" -> (10 to 10),
      "UPDATE default.target SET p = f(id, k), n = f(id, k) + 1 WHERE id < 10" -> (10 to 10),
      s"$merge u ON a.id = u.id WHEN MATCHED THEN UPDATE SET p = f(k, v)" -> (10 to 10),
      (s"$merge (SELECT id + 50 AS id, v FROM u) b ON a.id = b.id WHEN MATCHED AND v < 2 THEN DELETE " +
        "WHEN MATCHED THEN UPDATE SET p = f(k, v) WHEN NOT MATCHED THEN INSERT (id, k, n, p) VALUES (b.id, 0, 0, f(v, 1))") -> (8 to 8),
      s"$merge (SELECT id, f(id, v) AS p FROM u) b ON a.id = b.id WHEN MATCHED THEN UPDATE SET p = b.p" -> (10 to 10),
      "DELETE FROM default.target WHERE id < 10 AND f(id, k) > 12" -> (10 to 40)
    )
  ) test(statement) {
    val (wanted, _) = change(statement.replace(" f(", " twin("))
    val (found, sent) = change(statement)
    assertEquals(found, wanted)
    assert(rows.contains(sent.toInt), s"$sent rows were sent")
  }
}
