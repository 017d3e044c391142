package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.options.{refuse, Kind, Settings}
import sluice.internal.protocol.JsonProtocol.{nextPage, replyFormat}

/** The options by which one row of `rest` takes several requests. */
private[sluice] object RestSteps {
  val pageParam: ProtocolKey[String] = ProtocolKey("pageParam", Kind.name("a parameter's name, such as page"))(
    "The query parameter or the member of the body in which Sluice sends the cursor that `nextPage` finds, such as " +
      "`cursor` or `variables.after`. Without `nextPage`, Sluice sends page numbers in it, from 1 up to the last " +
      "page. If it has a name such as `offset`, Sluice counts items instead of pages."
  )(_.setPageParam(_))

  val maxPages: ProtocolKey[Int] = ProtocolKey("maxPages", Kind.whole(1, 1000000), "1000")(
    "The most pages that Sluice reads for one row. If the list has more, the row gets an error."
  )((config, most) => config.setMaxPages(most.toLong))

  val poll: ProtocolKey[String] = ProtocolKey("poll", JsonProtocol.place)(
    "For a service that replies with a job to poll, this says where the job's URL is: `header:NAME`, or a path in " +
      "the reply such as `urls.get`. Without it, Sluice polls the `Location` of a 202 reply."
  )(_.setPoll(_))

  val options: Seq[ProtocolKey[_]] = Seq(pageParam, maxPages, poll)

  def readsPages(settings: Settings): Boolean = settings.get(nextPage).fold(settings.isSet(pageParam))(_ != "none")

  def checkOptions(settings: Settings): Unit = {
    val next = settings.get(nextPage).getOrElse("")
    if (settings.isSet(pageParam) && (next == "none" || next.matches("(?i)header:\\s*link")))
      refuse(s"With nextPage=$next there is no cursor for pageParam to take. Leave one of them out.")
    if (readsPages(settings) && settings(replyFormat) != "json")
      refuse(s"Pages are lists in JSON, and replyFormat is ${settings(replyFormat)}. Leave that out.")
  }

  /** For a scorer whose score is all of the list. */
  def checkOutputs(outputs: Vector[Field], settings: Settings): Unit = {
    val isList = outputs.head.name.isEmpty && (outputs.head.list || outputs.head.kind == wire.Type.Json)
    if (readsPages(settings) && (!isList || settings.isSet(SharedOptions.outputName)))
      refuse(
        "The score is the lists of all pages as one. Set outputType to an array, such as array<struct<id:bigint>>, " +
          "and replyPath, not outputName, to where a page has its list."
      )
  }
}
