package sluice.core

import java.net.InetAddress

import sluice.{Scorer, SluiceException}
import sluice.internal.options.Zones
import sluice.testing._

class ZonesSuite extends EngineSuite {
  private def zoned(east: String, west: String) =
    Scorer(east, west).option("zones", "east,west").option("batchSize", 10).option("concurrency", 4)

  private def assertScores(scorer: Scorer) = assertEquals(scorer.score(Model.rows(500)).toVector, Model.expected(500))

  test("prefer stays in its zone, fails over, and returns") {
    val (east, west) = (serve(), serve())
    val scorer = zoned(east.url, west.url).option("zone", "west")
    assertScores(scorer)
    assertEquals(east.connections, 0)

    west.handler = _ => Reply.text(503, "down")
    assertScores(scorer)
    assert(east.requests >= 50, east.requests)

    west.handler = Model.handler()
    eventually {
      val before = east.requests
      assertScores(scorer)
      assertEquals(east.requests, before)
    }
  }

  test("only fails rather than leave its zone") {
    val (east, west) = (serve(), ScriptedServer.deadUrl())
    val scorer =
      zoned(east.url, west).options(Map("zone" -> "west", "zonePolicy" -> "only", "startupTimeout" -> "300ms"))
    assertContains(intercept[SluiceException](assertScores(scorer)).getMessage, west)
    assertEquals(east.connections, 0)
  }

  test("the machine's own addresses are looked up in zoneRanges") {
    val (east, west) = (serve(), serve())
    assertScores(zoned(east.url, west.url).option("zoneRanges", "127.0.0.0/8=east"))
    assertEquals((east.requests, west.requests), (50, 0))
  }

  /** The hosts that an executor would call first. Nothing is sent. */
  private def nearest(address: String, env: Map[String, String], options: (String, String)*) = {
    val settings = zoned("http://e/score", "http://w/score").options(options.toMap).settings
    Zones.choose(settings, env.get, Seq(InetAddress.getByName(address))).filterNot(_.fallback).map(_.url.host)
  }

  test("an executor finds its zone in the environment, else in the narrowest range") {
    val options = Seq("zone" -> "env:ZONE", "zoneRanges" -> "10.0.0.0/8=east, 10.2.0.0/16=west, fd00::/8=west")
    assertEquals(nearest("10.1.0.1", Map("ZONE" -> " WEST\n"), options: _*), Vector("w"))
    assertEquals(nearest("10.1.0.1", Map.empty, options: _*), Vector("e"))
    assertEquals(nearest("10.2.0.1", Map("ZONE" -> ""), options: _*), Vector("w"))
    assertEquals(nearest("fd12::1", Map.empty, options: _*), Vector("w"))
    assertContains(intercept[SluiceException](nearest("11.0.0.1", Map.empty, options: _*)).getMessage, "its zone")
  }

  test("only, in a zone that has no URL, says so") {
    val failure = intercept[SluiceException](nearest("10.0.0.1", Map.empty, "zone" -> "north", "zonePolicy" -> "only"))
    assertContains(failure.getMessage, "north", "zonePolicy=prefer")
  }

  test("zones that cannot work are refused before any row is read") {
    def refusal(options: (String, String)*) =
      intercept[IllegalArgumentException](
        Scorer("http://e/score", "http://w/score").options(options.toMap).score
      ).getMessage
    assertContains(refusal("zones" -> "east", "zone" -> "east"), "2 URLs")
    assertContains(refusal("zones" -> "east,west"), "zone or zoneRanges")
    assertContains(refusal("zonePolicy" -> "only"), "set zones")
    assertContains(refusal("zoneRanges" -> "10.0.0.0/33=east"), "10.1.0.0/16=east")
  }
}
