package sluice.internal.options

private[sluice] object FlowOptions extends KeyGroup("Batches and limits") {
  val batchSize: Key[Int] = key("batchSize", Kind.autoOrUpTo(10000000), "auto")(
    "Rows in a request; the byte caps still apply. `auto` is 1000."
  )
  val maxBatchBytes: Key[Long] = key("maxBatchBytes", Kind.size("1", "512m"), "1000000")(
    "The largest request body. The default passes nginx, which refuses more than 1 MiB."
  )
  val maxReplyBytes: Key[Long] = key("maxReplyBytes", Kind.size("1", "512m"), "64m")(
    "The largest reply body. A larger one is refused unread."
  )
  val concurrency: Key[Int] = key("concurrency", Kind.autoOrUpTo(4096), "auto")(
    "Requests in flight to one service from one executor, all its tasks together. `auto` is 8."
  )
  val prefetch: Key[Int] = key("prefetch", Kind.autoOrUpTo(65536), "auto")(
    "Batches that one partition may have submitted and not yet consumed. `auto` follows from `concurrency`."
  )
  val maxMemory: Key[Long] = key("maxMemory", Kind.size("1m", "1t"), "128m")(
    "What an executor may hold for Sluice: requests, replies and waiting rows. Each task may have one batch beyond it."
  )
  val ordered: Key[Boolean] = key("ordered", Kind.boolean, "true")(
    "`false` lets `score` and `tryScore` hand batches back as they finish. A DataFrame always keeps its order."
  )
}
