package sluice.internal.frame

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.host.Metrics
import sluice.internal.options.refuse
import sluice.internal.stream.{CurlCommand, ShellWords, StreamPlan}

/** Has the engine write the first request, and sends no row. */
private[sluice] object Preview {
  def command(input: ScoringInput): String = input.forEachDeployment("# ")(commandFor)

  private def commandFor(input: ScoringInput): String = {
    val shell = new ShellWords(input.spec.settings)
    def sampled(plan: StreamPlan) =
      plan.copy(settings = shell.withStandIns(plan.settings), sampling = wire.Sampling.Request)
    val found = FirstRows.withPump(input, "preview", Metrics.Discard)(sampled) { pump =>
      val errors = Iterator.continually(pump.next()).takeWhile(_ != null).flatMap { batch =>
        (0 until batch.rows).flatMap(row => Option(batch.error(row)).map(_.message))
      }
      try Left(errors.toVector.headOption.getOrElse("Each is skipped, for an empty feature."))
      catch { case _: SluiceException if pump.sample.isDefined => Right(CurlCommand(pump.sample.get, shell)) }
    }
    found.fold(why => refuse(s"None of the first rows would be sent. $why"), identity)
  }
}
