package sluice.internal.protocol

import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Kind, Settings}
import sluice.internal.protocol.SharedOptions._

/** Any server that takes rows as lines of CSV. */
private[sluice] object CsvProtocol extends Protocol("csv") {
  val csvHeader: ProtocolKey[Boolean] = ProtocolKey("csvHeader", Kind.boolean)(
    "`true` starts each request with a line of the features' names, and `false` sends only the rows. You must set " +
      "one or the other."
  )(_.setCsvHeader(_))

  def options: Seq[ProtocolKey[_]] = Seq(outputName, missingValue, matchOn, method, singleRow, csvHeader)
  override def answersByAccount: Boolean = true
  override def carries(field: Field): Boolean = field.isFlat
  override def replyMediaType(settings: Settings): Option[String] = Some("text/csv")

  // No reply shows that a server took the first row for a header, if it adds a header of its own.
  override def checkOptions(settings: Settings): Unit =
    if (!settings.isSet(csvHeader))
      refuse(
        "The protocol csv needs csvHeader. Set it to true if the server takes the first line for the columns' names, " +
          "as pandas' read_csv does, and to false if it takes every line for a row."
      )
}
