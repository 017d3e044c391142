package sluice.spark

import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger}

import scala.util.Try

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

    // The second query compacts the files that the first has listed, before that has opened one.
    val before = segments
    val opens = new AtomicInteger
    val sent = FaultyDisk.during { (action, path) =>
      if (action == "open" && path.getName.endsWith(".parquet") && opens.incrementAndGet() == 1) {
        val other =
          new Thread(() => (900 until 1000).grouped(25).foreach(rowsWith(_, 1).score(scorer, vector).collect()))
        other.start()
        other.join()
      }
      None
    }(run(0 until 900, 1, faulty))
    assertEquals(sent, (900 until 1000).toVector)
    assert(before.count(segments.contains) < before.size / 2)
  }

  private def isSegment(path: Path) = path.getName.endsWith(".parquet")

  // The eighth file starts a compaction. It is held at each of its steps in turn, while an answer is forgotten.
  for (isKilled <- Seq(false, true); held <- Seq("read", "write", "rename", "renamed", "delete"))
    test(s"a compaction does not bring back what is forgotten at its step $held${if (isKilled) ", though it is killed"
      else ""}") {
      val parts = (0 until 8).map(round => round * 70 + 1 until (round + 1) * 70 + 1)
      parts.init.foreach(run(_, 1, faulty))
      val (steps, hasForgotten) = (new java.util.concurrent.ConcurrentHashMap[String, AtomicInteger], new AtomicBoolean)
      @volatile var compactor: Thread = null
      FaultyDisk.during { (action, path) =>
        // The task's own file is the first that is written and renamed.
        def isNumber(n: Int) = steps.computeIfAbsent(action, _ => new AtomicInteger).incrementAndGet() == n
        val isHeld = path.getParent.getName.startsWith("bucket=") && ((held, action) match {
          case ("read", "open") => isNumber(9)
          case ("write", "create") | ("rename", "rename") | ("renamed", "renamed") => isNumber(2)
          case ("delete", "delete") => isSegment(path) && isNumber(1)
          case _ => false
        })
        if (isHeld) {
          val other = new Thread(() => hasForgotten.set(scorer.forget(rowsWith(Seq(7), 1), vector) == 1))
          other.start()
          other.join()
          compactor = Thread.currentThread
        }
        // Once it is killed, it gets as far as a rename, and cleans up nothing.
        Some("killed").filter(_ => isKilled && (compactor eq Thread.currentThread) && action != "rename")
      }(run(parts.last, 1, faulty))
      assert(hasForgotten.get)
      assertEquals(allFiles.filter(_.getName.startsWith("_unfinished")), Vector.empty)
      assertEquals(storedValues.distinct.sorted, (1L to 560L).filter(_ != 7).map(expected).distinct.sorted.toVector)
      assertEquals(run(1 to 560, 1), Vector(7))
    }

  test("a writer whose unfinished file is deleted by forget stores its answers all the same") {
    val renames = new AtomicInteger
    FaultyDisk.during { (action, path) =>
      if (action == "rename" && path.getParent.getName.startsWith("bucket=") && renames.incrementAndGet() == 1) {
        val other = new Thread(() => { scorer.forget(rowsWith(Seq(99), 1), vector); () })
        other.start()
        other.join()
      }
      None
    }(run(0 until 10, 1, faulty))
    assertEquals((renames.get, run(0 until 10)), (2, Vector.empty[Int]))
  }

  test("a forget that is killed at any step loses no other answer, and finishes when it is run again") {
    (0 until 30).grouped(10).foreach(run(_, 1))
    val finished = (1 to 50).find { step =>
      val left = new AtomicInteger(step)
      val outcome = FaultyDisk.during { (action, _) =>
        Some("killed").filter(_ => action != "open" && left.decrementAndGet() <= 0)
      }(Try(faulty.forget(rowsWith(Seq(5, 15), 1), vector)))
      assertEquals(run((0 until 30).diff(Seq(5, 15))), Vector.empty)
      outcome.isSuccess
    }
    assert(finished.exists(_ > 3), finished)
    assertEquals(run(0 until 30), Vector(5, 15))
  }

  test("a query whose rows are all new opens no segment that its executor has written") {
    run(0 until 100, 1, faulty)
    FaultyDisk.during((action, path) => Some("opened").filter(_ => action == "open" && isSegment(path))) {
      assertEquals(run(100 until 200, 1, faulty).size, 100)
    }
  }
}
