package sluice.internal.options

import sluice.internal.wire

private[sluice] object PriceOptions extends KeyGroup("Prices") {
  val input: Key[Double] = key("price.input", Kind.money)(
    "The price of a million input tokens at the standard tier. You may use any currency, as long as all prices are " +
      "in the same one."
  )
  val cachedInput: Key[Double] = key("price.cachedInput", Kind.money)(
    "The price of a million input tokens that the provider reads from its prompt cache. Without it, `price.input` " +
      "applies."
  )
  val cacheWrite: Key[Double] = key("price.cacheWrite", Kind.money)(
    "The price of a million input tokens that the provider writes to its prompt cache. Without it, `price.input` " +
      "applies."
  )
  val output: Key[Double] = key("price.output", Kind.money)(
    "The price of a million output tokens, which include the model's reasoning. Without it, `price.input` applies."
  )
  val request: Key[Double] = key("price.request", Kind.money, "0")(
    "The price of each request that gets a 2xx reply. It works with every protocol."
  )
  val discount: Key[Double] = key("price.discount", Kind.ratio, "0.5")(
    "The share of the price that you save when the flex tier or a batch API serves an answer. For example, `0.25` " +
      "means a quarter off."
  )

  val ofTokens: Seq[Key[Double]] = Seq(input, cachedInput, cacheWrite, output)

  /** For a million tokens, no model costs less. For one token, none costs as much. */
  private val LeastForTokens = 0.001

  /** Only the scorer's `own` budget must have an effect, unless it spends tokens that nothing prices. */
  def check(settings: Settings, own: Set[String], countsTokens: Boolean): Unit = {
    ofTokens.foreach(settings.require(_, input))
    for (key <- ofTokens; price <- settings.get(key) if price > 0 && price < LeastForTokens)
      refuse(
        s"The option ${key.name} is the price of a million tokens, so it must be 0 or at least $LeastForTokens. " +
          "Multiply the price of one token by 1000000."
      )
    val budget = FlowOptions.budgetCost
    val isPriced = settings.isSet(request) || (countsTokens && settings.isSet(input))
    if (settings.isSet(budget) && !isPriced && (own(budget.name) || countsTokens))
      refuse(
        s"The option ${budget.name} needs to know what a request costs. Set " +
          s"${if (countsTokens) s"${input.name} and ${output.name}, or " else ""}${request.name}."
      )
  }

  def toWire(settings: Settings): Option[wire.PricesT] =
    if (!settings.isSet(input) && !settings.isSet(request)) None
    else {
      def forOne(kind: Key[Double]) = settings.get(kind).orElse(settings.get(input)).fold(0.0)(_ / 1e6)
      val prices = new wire.PricesT
      prices.setInput(forOne(input))
      prices.setCachedInput(forOne(cachedInput))
      prices.setCacheWrite(forOne(cacheWrite))
      prices.setOutput(forOne(output))
      prices.setRequest(settings(request))
      prices.setDiscount(settings(discount))
      Some(prices)
    }
}
