package sluice.internal.options

private[sluice] object FlowOptions extends KeyGroup("Batches and limits") {
  val batchSize: Key[Int] = key("batchSize", Kind.autoOrUpTo(10000000), "auto")(
    "The number of rows in a request. A request holds fewer if they would exceed a cap on its bytes, such as " +
      "`maxBatchBytes`. `auto` starts with small batches, and makes them larger for as long as that makes each row " +
      "cheaper."
  )
  val maxBatchBytes: Key[Long] = key("maxBatchBytes", Kind.size("1", "512m"), "1000000")(
    "The largest request body that Sluice sends. The default suits nginx, which refuses more than 1 MiB. If the " +
      "scorer only ever sends one row in a request, as with a chat model, that row may take 256 MiB even if this " +
      "option is lower."
  )
  val maxReplyBytes: Key[Long] = key("maxReplyBytes", Kind.size("1", "512m"), "64m")(
    "The largest reply body that Sluice accepts. It stops reading a larger one, and treats it as an error."
  )
  val requestCompression: Key[String] = key("requestCompression", Kind.oneOf("none", "gzip"), "none")(
    "`gzip` compresses each request's body. Use it on a slow or costly link, if the server can read gzip. " +
      "`maxBatchBytes` counts the bytes before compression."
  )
  val concurrency: Key[Int] = key("concurrency", Kind.autoOrUpTo(4096), "auto")(
    "The most requests that one executor has in flight to one service, for all its tasks together. `auto` raises the " +
      "number for as long as that raises the throughput, and lowers it when the service is overloaded. Even if you " +
      "set a number, Sluice sends fewer while the service refuses requests."
  )
  val prefetch: Key[Int] = key("prefetch", Kind.autoOrUpTo(65536), "auto")(
    "How far Sluice reads ahead in one partition: the most batches that it has taken in and whose scores Spark has " +
      "not yet read. `auto` follows the current concurrency, as far as `maxMemory` allows."
  )
  val maxRequestsPerSecond: Key[Double] = key("maxRequestsPerSecond", Kind.rate)(
    "The most requests a second that one executor sends to one service, retries included."
  )
  val maxRowsPerSecond: Key[Double] = key("maxRowsPerSecond", Kind.rate)(
    "The most rows a second that one executor sends to one service, retries included. No single request holds more " +
      "rows than are allowed in a second."
  )
  val maxTokensPerMinute: Key[Double] = key("maxTokensPerMinute", Kind.rate)(
    "The most tokens a minute that one executor uses at one service, counting both input and output. Without it, " +
      "Sluice keeps to the quota that the server's headers state."
  )
  val jobConcurrency: Key[Int] = key("jobConcurrency", Kind.whole(1, 1000000))(
    "The most requests that the whole application has in flight to one service."
  )
  val jobRequestsPerSecond: Key[Double] = key("jobRequestsPerSecond", Kind.rate)(
    "The most requests a second that the whole application sends to one service."
  )
  val jobTokensPerMinute: Key[Double] = key("jobTokensPerMinute", Kind.rate)(
    "The most tokens a minute that the whole application uses at one service, counting both input and output."
  )
  val budgetRequests: Key[Long] = key("budgetRequests", Kind.count)(
    "The most requests that this scorer may send in the whole application, retries included. The job fails if it " +
      "needs more."
  )
  val budgetTokens: Key[Long] = key("budgetTokens", Kind.count)(
    "The most tokens that this scorer may use in the whole application, counting both input and output. Sluice sends " +
      "a request only if the most that it could use still fits in the budget. The job fails when the budget is spent."
  )
  val budgetCost: Key[Double] = key("budgetCost", Kind.money.where("a number above 0, with no currency sign")(_ > 0))(
    "The most money that this scorer may spend in the whole application, at the prices that you give in `price.*`. " +
      "It works like `budgetTokens`."
  )
  val maxMemory: Key[Long] = key("maxMemory", Kind.size("1m", "1t"), "128m")(
    "The most memory that Sluice uses on one executor for requests, replies and waiting rows. Each task may exceed " +
      "it by one batch."
  )
  val ordered: Key[Boolean] = key("ordered", Kind.boolean, "true")(
    "`false` lets Scala's `score` and `tryScore` on an iterator return batches as they finish, rather than in the " +
      "order of the input. It has no effect on a DataFrame."
  )

  val inTokens: Seq[Key[Any]] = Seq(maxTokensPerMinute, jobTokensPerMinute, budgetTokens) ++ PriceOptions.ofTokens

  def check(settings: Settings): Unit =
    if (settings(requestCompression) != "none" && settings.values.contains("header.content-encoding"))
      refuse("The option requestCompression sets the Content-Encoding header. Leave header.Content-Encoding out.")
}
