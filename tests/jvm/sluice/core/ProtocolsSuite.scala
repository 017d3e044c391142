package sluice.core

import java.nio.charset.StandardCharsets.UTF_8

import scala.util.Try

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.columns.{BatchWriter, Field}
import sluice.internal.host.Metrics
import sluice.internal.options.{ServiceUrl, Settings}
import sluice.internal.protocol.{DecisionsProtocol, InputColumn, Protocols}
import sluice.internal.stream.{Feed, OptionTable, Pump, StreamPlan}
import sluice.testing._

/** What must hold for every descriptor. This package runs without Spark, so one that names a Spark class fails here. */
class ProtocolsSuite extends EngineSuite {
  private val vector = InputColumn("x", "array<float>", Field.listOf("x", wire.Type.Float32))
  private val text = InputColumn("x", "string", Field("x", wire.Type.Text))
  private val bigint = InputColumn("x", "bigint", Field("x", wire.Type.Int64))

  private class OneRow(inputs: Vector[InputColumn]) extends Feed[Unit] {
    var hasNext = true

    def fill(batch: BatchWriter): Unit = {
      for ((input, i) <- inputs.zipWithIndex; column = batch.column(i))
        if (input.isText) column.putText("a".getBytes(UTF_8))
        else if (input == bigint) column.putLong(1)
        else {
          column.items.putFloat(1)
          column.endList()
        }
      batch.endRow(0)
      hasNext = false
    }

    def describe(kept: Unit, row: Int): String = "the row"
  }

  test("no two protocols have one name") {
    assertEquals(Protocols.all.map(_.name).distinct.size, Protocols.all.size)
  }

  Protocols.all.foreach { protocol =>
    test(s"${protocol.name} has defaults that their options accept") {
      protocol
        .defaults(Settings(Vector.empty, Map.empty))
        .foreach(default => assertEquals(OptionTable.checked(default._1, default._2), default))
    }

    test(s"${protocol.name} has a codec, whose request reaches the server") {
      val server = serve(_ => Reply.text(401, ""))
      val stated = Settings(Vector(ServiceUrl(server.url)), Map("protocol" -> protocol.name))
      val settings = stated.copy(defaults = protocol.defaults(stated))
      val inputs = Seq(Vector(vector), Vector(text), Vector(bigint), Vector(text, text))
        .find(some => Try(protocol.checkInputs(some, settings)).isSuccess)
        .getOrElse(fail("It takes none of this suite's inputs. Add one."))
      val usual = Vector(if (inputs.size > 1) Field("", wire.Type.Float32) else Field.listOf("", wire.Type.Float32))
      val outputs = if (protocol == DecisionsProtocol) Vector(Field("", wire.Type.Bool)) else usual
      val plan = StreamPlan(settings, inputs.map(_.field), outputs, ordered = true, keepFailedRows = false)
      val failure = intercept[SluiceException](new Pump(plan, new OneRow(inputs), Metrics.Discard).next())
      assertEquals(failure.status, Some(401), failure.getMessage)
    }
  }
}
