package sluice.spark

import java.util.concurrent.atomic.AtomicInteger

import org.apache.hadoop.fs.Path

import sluice.sql.syntax._
import sluice.testing.FaultyDisk

class CacheFaultsSuite extends CacheSuite {
  private def faulty = scorer.option("cache", s"faulty://$folder")

  test("a disk that takes nothing fails the query before a row is sent, and one that fills up fails it then") {
    def failure(fails: Path => Boolean) = FaultyDisk.during { (action, path) =>
      Some("No space left on device").filter(_ => action == "create" && fails(path))
    }(taskFailure(table(10).score(faulty, vector).collect()))
    assertContains(failure(_ => true).getMessage, "cannot be written", "No space left", "Give it room")
    assertEquals(server.requests, 0)
    assertEquals(failure(_.getParent.getName.startsWith("bucket=")).kind, "cache")
  }

  test("a file that cannot be read for now fails the task, and is not paid for again") {
    run(0 until 10, 1, faulty)
    FaultyDisk.during((action, path) =>
      Some("busy").filter(_ => action == "open" && path.getName.endsWith(".parquet"))
    ) {
      assertEquals(sentBy(intercept[Exception](table(10).score(faulty, vector).collect())), Vector.empty)
    }
  }

  test(
    "a compaction that stops part of the way loses nothing, and a reader whose files are compacted finds the new ones"
  ) {
    val deletions = new AtomicInteger
    val parts = (0 until 9).map(round => round * 100 until (round + 1) * 100)
    FaultyDisk.during { (action, path) =>
      Some("killed").filter(_ =>
        action == "delete" && path.getName.endsWith(".parquet") && deletions.incrementAndGet() > 3
      )
    }(parts.foreach(run(_, 1, faulty)))
    assert(deletions.get > 3)

    // The second query compacts all buckets while the first has listed one, and opened none of its files.
    val before = segments
    val opens = new AtomicInteger
    val sent = FaultyDisk.during { (action, path) =>
      if (action == "open" && path.getName.endsWith(".parquet") && opens.incrementAndGet() == 1) {
        val other = new Thread(() => { rowsWith(900 until 1000, 1).score(scorer, vector).collect(); () })
        other.start()
        other.join()
      }
      None
    }(run(0 until 900, 1, faulty))
    assertEquals(sent, (900 until 1000).toVector)
    assert(before.count(segments.contains) < before.size / 2)
  }
}
