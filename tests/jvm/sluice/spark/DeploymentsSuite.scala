package sluice.spark

import java.util.concurrent.{CountDownLatch, TimeUnit}
import java.util.concurrent.atomic.AtomicBoolean

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply, ScriptedServer}

/** Several deployments as one, counted at their servers. */
class DeploymentsSuite extends RoutingSuite {
  private def pair(east: Labeller, west: Labeller, more: (String, Any)*) =
    labelling(east, Seq("deployment.west.url" -> west.url, "details" -> true) ++ more: _*)

  test("each row goes to one deployment, with that one's key and model") {
    val (east, west, north) = (new Labeller, new Labeller, new Labeller)
    val own =
      Seq("deployment.west.bearerToken" -> "w", "deployment.west.model" -> "other", "deployment.n.url" -> north.url)
    val scorer = pair(east, west, own :+ ("bearerToken" -> "e"): _*)
    val names = deploymentsOf(texts(600).score(scorer, text), 600)
    for ((name, model) <- Seq("primary" -> east, "west" -> west, "n" -> north))
      assertEquals(model.asked, names.indices.filter(names(_) == name).toVector)
    assertEquals(east.keysAndModels, Set[Any](Some("Bearer e") -> "small"))
    assertEquals(west.keysAndModels, Set[Any](Some("Bearer w") -> "other"))
    assertEquals(north.keysAndModels, Set[Any](None -> "small"))
    assertEquals((scorer.stats().rows, scorer.stats().requests, scorer.stats().inputTokens), (600L, 600L, 60000L))
  }

  test("each has its own limits, on one host too, and a slow one holds few rows") {
    val both = new Labeller
    val scorer = pair(both, both, "maxRequestsPerSecond" -> 5, "deployment.west.maxRequestsPerSecond" -> 100000)
    assert(deploymentsOf(texts(1000).score(scorer, text), 1000).count(_ == "west") > 800)
  }

  private val outages = Seq(
    "its key is revoked" -> Reply.text(401, "no such key"),
    "its account is empty" -> Reply.text(429, """{"error":{"code":"insufficient_quota"}}"""),
    "it is deleted" -> Reply.text(404, "no such deployment"),
    "it fails" -> Reply.text(500, "broken"),
    "it is unavailable" -> Reply.text(503, "down"),
    "it hangs up" -> Reply.hangUp
  )

  for ((what, reply) <- outages) test(s"no row fails if midway $what") {
    val (east, west) = (new Labeller, new Labeller)
    east.fault = _ => Some(reply).filter(_ => east.answers >= 20)
    val scorer = pair(east, west, "concurrency" -> 1)
    deploymentsOf(texts(400).score(scorer, text), 400)
    assertEquals((east.answered ++ west.answered).sorted, (0 until 400).toVector)
    assertEquals(scorer.stats().failedRows, 0L)
  }

  test("one that has long refused everything fails no row of a later task") {
    val (east, west) = (new Labeller, new Labeller)
    east.fault = _ => Some(Reply.text(400, "the key is not valid")).filter(_ => east.answers >= 5)
    val scorer = pair(east, west, "startupTimeout" -> "500ms", "deployment.west.maxRequestsPerSecond" -> 60)
    assert(deploymentsOf(texts(240, 12).score(scorer, text), 240).count(_ == "primary") < 20)
  }

  test("answers that are on their way when its quota ends are not paid for twice") {
    val (east, west) = (new Labeller, new Labeller)
    val refusals = new CountDownLatch(1)
    val spent = Reply.text(402, "no credit")
    east.fault = _ =>
      if (east.asked.size > 12) { refusals.countDown(); Some(spent) }
      else if (east.asked.size > 10) { refusals.await(2, TimeUnit.SECONDS); Thread.sleep(300); None }
      else None
    val scorer = pair(east, west, "concurrency" -> 4, "deployment.west.maxRequestsPerSecond" -> 60)
    deploymentsOf(texts(100, 1).score(scorer, text), 100)
    assertEquals((east.answered ++ west.answered).sorted, (0 until 100).toVector)
  }

  test("if all are down, the rows wait for whichever comes back") {
    for (comesBack <- 0 to 1) {
      val both = Seq(new Labeller, new Labeller)
      for (one <- both) one.fault = _ => Some(Reply.text(502, "down"))
      // Its stream has failed by then, and has been opened again.
      both(comesBack).fault = _ => Some(Reply.text(502, "down")).filter(_ => both(comesBack).server.requests < 9)
      val names = deploymentsOf(texts(40, 1).score(pair(both(0), both(1), "concurrency" -> 2), text), 40)
      assertEquals(names.distinct, Vector(Seq("primary", "west")(comesBack)))
    }
  }

  test("if all stay down, the task fails with the cause, also where bad rows are kept") {
    val dead = Scorer(ScriptedServer.deadUrl()).option("deployment.b.url", ScriptedServer.deadUrl())
    val scorer = dead.option("startupTimeout", "300ms").option("onError", "keep")
    assertEquals(taskFailure(table(10, 1).score(scorer, vector).collect()).kind, "connection")
  }

  test("a row that all of them refuse is one row's error") {
    val (east, west) = (new Labeller, new Labeller)
    for (one <- Seq(east, west)) one.fault = row => Some(Reply.text(400, "too long")).filter(_ => row == 7)
    val scored = texts(300, 1).score(pair(east, west, "onError" -> "keep"), text)
    assertEquals(
      scored.where("score IS NULL").select("id", "score_error.kind").collect().map(_.mkString).toSeq,
      Seq("7rejected")
    )
    assertEquals(Seq(east, west).count(_.asked.contains(7)), 2)
    assertContains(
      taskFailure(texts(300, 1).score(pair(east, west), text).collect()).getMessage,
      "id '7'",
      "too long",
      "onError=keep"
    )
  }

  test("they share a cache, which a scorer without them uses too, and a budget") {
    val (east, west, folder) = (new Labeller, new Labeller, newDirectory())
    val first = deploymentsOf(texts(200).score(pair(east, west, "cache" -> folder), text), 200)
    assertEquals(deploymentsOf(texts(200).score(pair(east, west, "cache" -> folder), text), 200), first)
    texts(200).score(labelling(east, "cache" -> folder), text).collect()
    assertEquals((east.asked ++ west.asked).sorted, (0 until 200).toVector)

    Seq(east, west).foreach(_.forget())
    assertEquals(taskFailure(texts(200).score(pair(east, west, "budgetRequests" -> 50), text).collect()).kind, "budget")
    assertEquals(east.asked.size + west.asked.size, 50)
  }

  test("batches of numbers are shared too, and those of one that dies go to the other") {
    val isDead = new AtomicBoolean
    val dying = serve { request =>
      if (request.number > 5) isDead.set(true)
      if (isDead.get) Reply.hangUp else Reply.scores(Model.scores(request))
    }
    val options = Map("deployment.b.url" -> serve().url, "batchSize" -> "100", "startupTimeout" -> "2s")
    assertScored(table(20000).score(Scorer(dying.url).options(options), vector), 0 until 20000)
    assert(isDead.get)
  }

  test("check and preview try each, and check names the one that is wrong") {
    val (east, west) = (new Labeller, new Labeller)
    assertContains(pair(east, west).preview(texts(3), text), "# primary", east.url, "# west", west.url)
    west.fault = _ => Some(Reply.text(401, "no such key"))
    assertContains(taskFailure(texts(3).check(pair(east, west), text)).getMessage, "west: ", "no such key")
  }
}
