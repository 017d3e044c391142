package sluice.internal.protocol

import sluice.internal.options.{Kind, Settings}
import sluice.internal.protocol.SharedOptions._

/** Any server that takes rows as JSON, in a shape that the options describe. */
private[sluice] object JsonProtocol extends Protocol("json") {
  private val path = new Kind[Array[String]](
    "keys with dots between them",
    text => Some(text.split("\\.", -1)).filter(_.forall(_.nonEmpty))
  )

  val envelope: ProtocolKey[Array[String]] = ProtocolKey("envelope", path)(
    "The keys around the rows. `data.rows` sends `{\"data\":{\"rows\":ROWS}}`."
  )(_.setEnvelope(_))

  val replyPath: ProtocolKey[Array[String]] = ProtocolKey("replyPath", path)(
    "The keys and list positions that lead to the scores, such as `result.scores`."
  )(_.setReplyPath(_))

  def options: Seq[ProtocolKey[_]] =
    Seq(outputName, params, rowFormat, missingValue, matchOn, method, singleRow, envelope, replyPath)

  override def checkOptions(settings: Settings): Unit =
    if (settings(singleRow)) checkRowFormat(settings, singleRow.name, "array", "record")
}
