package sluice.core

import java.util.concurrent.atomic.AtomicInteger

import sluice.{Scorer, SluiceException}
import sluice.testing._

class RedirectsSuite extends EngineSuite {
  private val locations = Seq[(String, Request => String)](
    "a path" -> (_ => "/score/"),
    "a URL of the same origin" -> (request => s"http://${request.headers("host")}/score/")
  )

  for (status <- Seq(307, 308); (name, location) <- locations)
    test(s"a $status to $name is followed, and later requests go straight there") {
      val redirected = new AtomicInteger
      val server = serve { request =>
        if (request.target == "/score/" && request.method == "PUT") Model.handler()(request)
        else { redirected.incrementAndGet(); Reply.text(status, "", "Location" -> location(request)) }
      }
      val scorer = Scorer(server.url).option("batchSize", 10).option("concurrency", 1)
      for (_ <- 1 to 2) assertEquals(scorer.score(Model.rows(100)).toVector, Model.expected(100))
      assertEquals(redirected.get, 1)
    }

  test("a redirect to another origin is refused, and the URL that it names works") {
    val other = serve()
    val server = serve(_ => Reply.text(307, "", "Location" -> other.url))
    assertContains(intercept[SluiceException](Scorer(server.url).score(Model.rows(10)).toVector).getMessage, other.url)
    assertEquals(other.connections, 0)
    assertEquals(Scorer(other.url).score(Model.rows(10)).toVector, Model.expected(10))
  }

  test("a redirect that never ends fails after few requests") {
    val server = serve(request => Reply.text(307, "", "Location" -> s"/score/${request.number}"))
    val scorer = Scorer(server.url).option("startupTimeout", "1s").option("retryDeadline", "1s")
    assertEquals(intercept[SluiceException](scorer.score(Model.rows(1)).toVector).status, Some(307))
    assert(server.requests <= 25, server.requests)
  }
}
