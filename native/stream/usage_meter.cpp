#include "usage_meter.hpp"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

std::uint32_t whole(double tokens) { return static_cast<std::uint32_t>(std::ceil(tokens)); }

double cost_of(const Usage& usage, Tokens used, const Prices& prices) {
  const double uncached = std::max(used.input - usage.cached_input_tokens - usage.cache_write_tokens, 0.0);
  const double standard = prices.request + (uncached * prices.input) +
                          (usage.cached_input_tokens * prices.cached_input) +
                          (usage.cache_write_tokens * prices.cache_write) + (used.output * prices.output);
  return usage.is_discounted ? standard * (1 - prices.discount) : standard;
}

}  // namespace

double UsageMeter::count_tokens(Usage& usage, const Call& answered) {
  const Request& request = answered.request;
  const Tokens most = request.most_cost;
  const std::size_t reply_bytes = answered.attempt.exchange.reply.body.size();
  // The length shows where a server has ignored the cap.
  const double likely_output = most.output > 0 ? tokens_in(reply_bytes) : 0;
  const bool is_stated = usage.input_tokens.has_value();
  usage.input_tokens = usage.input_tokens.value_or(whole(answered.spec.cost.input));
  usage.output_tokens = usage.output_tokens.value_or(is_stated ? 0 : whole(likely_output));
  totals_.input_tokens += *usage.input_tokens;
  totals_.output_tokens += *usage.output_tokens;
  totals_.cached_input_tokens += usage.cached_input_tokens;
  totals_.reasoning_tokens += usage.reasoning_tokens;
  const Tokens used{static_cast<double>(*usage.input_tokens), static_cast<double>(*usage.output_tokens)};
  const StreamContext::Settings& settings = setup_.context->settings();
  const double cost = cost_of(usage, used, settings.prices);
  if (is_stated) {
    setup_.profile->learn_cost(request.cost, used);
  }
  if (settings.limits.tokens_per_second > 0 || settings.limits.is_leased) {
    // A token is at least a byte.
    const Tokens by_length{std::min(most.input, std::max(static_cast<double>(request.body_size()), used.input)),
                           std::max(likely_output, std::min(most.output, static_cast<double>(reply_bytes)))};
    setup_.service->settle(setup_.context, used.total() - answered.spec.cost.total(),
                           {.reserved = answered.attempt.reserved,
                            .most = most,
                            .used = is_stated ? std::optional(used) : std::nullopt,
                            .cost = cost,
                            .by_length = by_length});
  }
  return cost;
}

double UsageMeter::count_request(const Call& answered) const {
  const double cost = answered.attempt.judgement.may_be_billed ? setup_.context->settings().prices.request : 0;
  if (!answered.attempt.reserved.is_zero()) {
    setup_.service->settle(setup_.context, 0, {.reserved = answered.attempt.reserved, .used = Tokens{}, .cost = cost});
  }
  return cost;
}

}  // namespace sluice
