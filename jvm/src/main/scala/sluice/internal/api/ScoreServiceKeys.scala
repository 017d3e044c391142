package sluice.internal.api

import scala.util.Try

import sluice.Scorer

/** Reads the configuration of the akka client that teams move from. */
private[sluice] object ScoreServiceKeys {
  private val optionsByKey =
    Seq("batchSize" -> "batchSize", "parallelismLevel" -> "concurrency", "batchesRequestCount" -> "prefetch")

  def scorer(lookup: String => String): Scorer = {
    def find(key: String) = Try(lookup(s"scoreService.$key")).toOption.flatMap(Option(_)).map(_.trim).filter(_.nonEmpty)
    def need(key: String) = find(key).getOrElse(throw new IllegalArgumentException(s"Set scoreService.$key."))

    val host = need("host")
    val port = need("port")
    if (host.exists("/?#@".contains(_)))
      throw new IllegalArgumentException(
        "scoreService.host must be a host name or an address, without http:// or a path."
      )
    if (!port.forall(_.isDigit))
      throw new IllegalArgumentException(s"scoreService.port must be a number, not '$port'.")
    val bracketed = if (host.contains(':') && !host.startsWith("[")) s"[$host]" else host

    optionsByKey.foldLeft(Scorer(s"http://$bracketed:$port/score").option("protocol", "raw")) {
      case (scorer, (key, option)) =>
        try find(key).fold(scorer)(scorer.option(option, _))
        catch {
          case e: IllegalArgumentException => throw new IllegalArgumentException(s"scoreService.$key: ${e.getMessage}")
        }
    }
  }
}
