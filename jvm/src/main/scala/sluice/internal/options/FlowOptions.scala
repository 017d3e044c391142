package sluice.internal.options

private[sluice] object FlowOptions extends KeyGroup("Batches and limits") {
  val batchSize: Key[Int] = key("batchSize", Kind.autoOrUpTo(10000000), "auto")(
    "Rows in a request; the byte caps still apply. `auto` starts small, and grows while each row gets cheaper."
  )
  val maxBatchBytes: Key[Long] = key("maxBatchBytes", Kind.size("1", "512m"), "1000000")(
    "The largest request body. The default suits nginx, which refuses more than 1 MiB. Where a request is one row " +
      "anyway, it may take 256 MiB."
  )
  val maxReplyBytes: Key[Long] = key("maxReplyBytes", Kind.size("1", "512m"), "64m")(
    "The largest reply body. A larger one is refused unread."
  )
  val requestCompression: Key[String] = key("requestCompression", Kind.oneOf("none", "gzip"), "none")(
    "`gzip` compresses each request's body, for a slow or costly link to a server that can read it. " +
      "`maxBatchBytes` counts the bytes before compression."
  )
  val concurrency: Key[Int] = key("concurrency", Kind.autoOrUpTo(4096), "auto")(
    "Requests in flight to one service from one executor, all its tasks together. `auto` grows while that " +
      "buys throughput, and backs off when the service is overloaded. While a service refuses requests, fewer are " +
      "sent than a value that you set."
  )
  val prefetch: Key[Int] = key("prefetch", Kind.autoOrUpTo(65536), "auto")(
    "Batches that one partition may have submitted and not yet consumed. `auto` follows the concurrency in force, " +
      "within `maxMemory`."
  )
  val maxRequestsPerSecond: Key[Double] = key("maxRequestsPerSecond", Kind.rate)(
    "Requests a second to one service from one executor, retries included."
  )
  val maxRowsPerSecond: Key[Double] = key("maxRowsPerSecond", Kind.rate)(
    "Rows a second to one service from one executor, retries included. No request holds more than a second's rows."
  )
  val maxTokensPerMinute: Key[Double] = key("maxTokensPerMinute", Kind.rate)(
    "Tokens a minute, input and output, to one service from one executor. Without it, what the server's headers say."
  )
  val jobConcurrency: Key[Int] = key("jobConcurrency", Kind.whole(1, 1000000))(
    "Requests in flight to one service from the whole application."
  )
  val jobRequestsPerSecond: Key[Double] = key("jobRequestsPerSecond", Kind.rate)(
    "Requests a second to one service from the whole application."
  )
  val jobTokensPerMinute: Key[Double] = key("jobTokensPerMinute", Kind.rate)(
    "Tokens a minute, input and output, to one service from the whole application."
  )
  val budgetRequests: Key[Long] = key("budgetRequests", Kind.count)(
    "The most requests that this scorer sends in the whole application, retries included. Then the job fails."
  )
  val budgetTokens: Key[Long] = key("budgetTokens", Kind.count)(
    "The same for tokens, input and output. A request is sent only if the most that it can cost still fits."
  )
  val budgetCost: Key[Double] = key("budgetCost", Kind.money.where("a number above 0, with no currency sign")(_ > 0))(
    "The same for money, by the options `price.*`."
  )
  val maxMemory: Key[Long] = key("maxMemory", Kind.size("1m", "1t"), "128m")(
    "What an executor may hold for Sluice: requests, replies and waiting rows. Each task may have one batch beyond it."
  )
  val ordered: Key[Boolean] = key("ordered", Kind.boolean, "true")(
    "`false` lets `score` and `tryScore` hand batches back as they finish. A DataFrame always keeps its order."
  )

  val inTokens: Seq[Key[Any]] = Seq(maxTokensPerMinute, jobTokensPerMinute, budgetTokens) ++ PriceOptions.ofTokens

  def check(settings: Settings): Unit =
    if (settings(requestCompression) != "none" && settings.values.contains("header.content-encoding"))
      refuse("The option requestCompression sets the Content-Encoding header. Leave header.Content-Encoding out.")
}
