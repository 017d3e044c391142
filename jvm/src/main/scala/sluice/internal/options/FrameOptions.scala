package sluice.internal.options

private[sluice] object FrameOptions extends KeyGroup("DataFrames") {
  val sendAs: Key[String] = key("sendAs.", Kind.text)(
    "Sends the feature column NAME under another name. For example, `sendAs.monthly_charges=MonthlyCharges` sends " +
      "the column `monthly_charges` as `MonthlyCharges`."
  )
  val details: Key[Boolean] = key("details", Kind.boolean, "false")(
    "`true` adds the column `<outputCol>_details`, with each row's status, attempts, latency and tokens."
  )
  val replyHeaders: Key[Vector[String]] =
    key("replyHeaders", Kind.list.where("names of headers, with commas between them")(_.forall(_.matches("[\\w.-]+"))))(
      "The names of the reply's headers that Sluice keeps in `details.headers`, such as `X-Request-Id`. Their names " +
        "are in lower case there. This option turns `details` on."
    )
  val progress: Key[Boolean] = key("progress", Kind.boolean, "false")(
    "`true` prints the number of rows, the rate, the errors, the tokens and the time left while a job runs. The " +
      "ready job turns this on by default when it runs on a terminal."
  )
  val route: Key[String] = key("route", Kind.oneOf("auto", "mapPartitions"), "auto")(
    "How Sluice runs within a Spark query. `auto` uses Sluice's own node in the query plan, and changes to " +
      "`mapPartitions` where that node cannot run. `mapPartitions` uses only Spark's public API, and is slower."
  )
}
