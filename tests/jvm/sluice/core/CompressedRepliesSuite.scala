package sluice.core

import java.io.ByteArrayOutputStream
import java.util.zip.GZIPOutputStream

import sluice.{Scorer, SluiceException}
import sluice.testing._

class CompressedRepliesSuite extends EngineSuite {
  private def gzipped(status: Int, body: Array[Byte]): Reply = {
    val bytes = new ByteArrayOutputStream
    val out = new GZIPOutputStream(bytes)
    out.write(body)
    out.close()
    Reply.http(status, bytes.toByteArray, "Content-Encoding" -> "gzip")
  }

  private def failureOf(scorer: Scorer) =
    intercept[SluiceException](scorer.option("startupTimeout", "300ms").score(Model.rows(1)).toVector)

  test("a gzipped reply is inflated") {
    val server = serve(request => gzipped(200, Reply.floats(Model.scores(request))))
    assertEquals(Scorer(server.url).score(Model.rows(5000)).toVector, Model.expected(5000))
  }

  test("a gzipped error is quoted as text") {
    val server = serve(_ => gzipped(401, "the key has expired".getBytes))
    assertContains(failureOf(Scorer(server.url)).getMessage, "the key has expired")
  }

  test("a reply that would inflate past maxReplyBytes is refused") {
    val reply = gzipped(200, new Array[Byte](16 << 20))
    assert(reply.bytes.length < (1 << 20))
    assertContains(failureOf(Scorer(serve(_ => reply).url).option("maxReplyBytes", "1m")).getMessage, "maxReplyBytes")
  }

  test("an unknown coding is named") {
    val server = serve(request => Reply.scores(Model.scores(request), "Content-Encoding" -> "zstd"))
    assertContains(failureOf(Scorer(server.url)).getMessage, "zstd")
  }
}
