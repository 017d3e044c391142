package sluice.core

import java.nio.{ByteBuffer, ByteOrder}
import java.util.concurrent.{ConcurrentLinkedQueue, CountDownLatch}

import scala.util.Random

import sluice.{Features, Score, Scorer}
import sluice.testing._

class ScoringSuite extends EngineSuite {

  /** A server that notes how many rows each request had. */
  private class Sizes {
    private val seen = new ConcurrentLinkedQueue[Integer]
    val server: ScriptedServer = serve { request =>
      seen.add(request.rows().size)
      Model.handler()(request)
    }
    def sorted: Vector[Int] = seen.toArray(Array.empty[Integer]).toVector.map(_.intValue).sorted
  }

  test("a URL is enough") {
    assertEquals(Scorer(serve().url).score(Model.rows(25000)).toVector, Model.expected(25000))
  }

  test("the request is the one that the akka client's servers expect") {
    val requests = new ConcurrentLinkedQueue[Request]
    val server = serve { request => requests.add(request); Model.handler(2)(request) }
    val rows = Iterator(Features("a", Array(1f, -2f)), Features("b", Array(0.5f, 0f)))
    val keys = Map("host" -> "127.0.0.1", "port" -> server.port.toString, "batchSize" -> "10")
    val scorer = Scorer.fromScoreService(key => keys(key.stripPrefix("scoreService.")))
    assertEquals(scorer.score(rows).toList, List(Score("a", -3f), Score("b", 0.5f)))
    val request = requests.remove()
    assertEquals((request.method, request.target), ("PUT", "/score"))
    assertEquals(request.headers("content-type"), "application/octet-stream")
    assertEquals(request.headers("host"), s"127.0.0.1:${server.port}")
    assertEquals(request.body.map(b => f"$b%02x").mkString, "0000803f" + "000000c0" + "0000003f" + "00000000")
  }

  test("scores keep the input's order however the replies are timed") {
    val random = new Random(1)
    val server = serve { request => Thread.sleep(random.nextInt(10).toLong); Model.handler()(request) }
    val scorer = Scorer(server.url).option("batchSize", 7).option("concurrency", 8)
    assertEquals(scorer.score(Model.rows(1000)).toVector, Model.expected(1000))
    assert(server.peakInFlight > 1)
  }

  test("ordered=false does not wait for a slow batch") {
    val release = new CountDownLatch(1)
    val server = serve { request =>
      if (request.rows().head(0) == 10) release.await()
      Model.handler()(request)
    }
    val scorer = Scorer(server.url).options(Map("batchSize" -> "10", "concurrency" -> "4", "ordered" -> "false"))
    val scores = scorer.score(Model.rows(200))
    val early = Vector.fill(190)(scores.next())
    release.countDown()
    assertEquals(scores.toVector, Model.expected(20).drop(10))
    assertEquals(early.toSet, Model.expected(200).patch(10, Nil, 10).toSet)
  }

  test("no rows make no connection") {
    val server = serve()
    val scores = Scorer(server.url).score(Iterator.empty)
    assert(!scores.hasNext)
    intercept[NoSuchElementException](scores.next())
    assertEquals(server.connections, 0)
  }

  test("the last batch may be one row") {
    val sizes = new Sizes
    assertEquals(Scorer(sizes.server.url).option("batchSize", 50).score(Model.rows(101)).toVector, Model.expected(101))
    assertEquals(sizes.sorted, Vector(1, 50, 50))
  }

  test("maxBatchBytes caps a fixed batch size") {
    val sizes = new Sizes
    val scorer = Scorer(sizes.server.url).option("batchSize", 1000).option("maxBatchBytes", "1600")
    assertEquals(scorer.score(Model.rows(3000)).toVector, Model.expected(3000))
    assert(sizes.sorted.last <= 100, sizes.sorted)
  }

  test("ids come back as they were: duplicate, empty, null and not ASCII") {
    val ids = Vector("same", "same", "", null, "größe", "行", "\ud83d\ude00", "nul\u0000", "same")
    val rows = ids.zipWithIndex.map { case (id, n) => Model.row(n.toLong).copy(id = id) }
    val scores = Scorer(serve().url).option("batchSize", 4).score(rows.iterator).toVector
    assertEquals(scores, rows.map(row => Score(row.id, Model.score(row.vector))))
  }

  test("NaN, infinities and the smallest values travel both ways bit for bit") {
    val values = Vector(Float.NaN, Float.PositiveInfinity, Float.NegativeInfinity, -0f, Float.MinPositiveValue)
    val echo = serve(request => Reply.http(200, request.body))
    val scores = Scorer(echo.url).score(values.iterator.map(value => Features("id", Array(value))))
    assertEquals(
      scores.map(s => java.lang.Float.floatToRawIntBits(s.score)).toVector,
      values.map(java.lang.Float.floatToRawIntBits)
    )
  }

  test("a source may reuse one array for all its rows") {
    val shared = new Array[Float](Model.Width)
    val rows = Model.rows(500).map { row => row.vector.copyToArray(shared); row.copy(vector = shared) }
    assertEquals(Scorer(serve().url).option("batchSize", 64).score(rows).toVector, Model.expected(500))
  }

  test("replyType reads what NumPy sends by default") {
    val server = serve { request =>
      val scores = Model.scores(request)
      val body = ByteBuffer.allocate(8 * scores.size).order(ByteOrder.LITTLE_ENDIAN)
      Reply.http(200, scores.foldLeft(body)((all, score) => all.putDouble(score.toDouble)).array)
    }
    assertEquals(Scorer(server.url).option("replyType", "float64").score(Model.rows(99)).toVector, Model.expected(99))
  }

  test("one connection serves one partition after another, and other scorers too") {
    val server = serve()
    (1 to 20).foreach { size =>
      val scorer = Scorer(server.url).option("concurrency", 1).option("batchSize", size)
      assertEquals(scorer.score(Model.rows(30)).toVector, Model.expected(30))
    }
    assertEquals(server.connections, 1)
  }
}
