#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "codec.hpp"
#include "stream_setup.hpp"

namespace sluice {

// Counts the tokens of one stream's replies, for its totals and for the user's limits. It runs on the task thread.
class TokenMeter {
 public:
  explicit TokenMeter(const StreamSetup& setup) : setup_(setup) {}

  [[nodiscard]] Tokens total() const { return total_; }

  // Gives the usage, with a guess by length where the reply has none.
  Usage count(Usage usage, const Call& answered) {
    const Request& request = answered.request;
    const Tokens most = request.most_cost;
    if (most.total() == 0 && !usage.input_tokens && !usage.output_tokens) {
      return usage;
    }
    const std::size_t reply_bytes = answered.attempt.exchange.reply.body.size();
    // The length shows where a server has ignored the cap.
    const double likely_output = most.output > 0 ? tokens_in(reply_bytes) : 0;
    const bool is_stated = usage.input_tokens.has_value();
    usage.input_tokens = usage.input_tokens.value_or(whole(answered.spec.cost.input));
    usage.output_tokens = usage.output_tokens.value_or(is_stated ? 0 : whole(likely_output));
    const Tokens used{static_cast<double>(*usage.input_tokens), static_cast<double>(*usage.output_tokens)};
    total_ = {total_.input + used.input, total_.output + used.output};
    const StreamContext::Settings& settings = setup_.context->settings();
    if (is_stated) {
      setup_.profile->learn_cost(request.cost, used);
    }
    if (settings.limits.tokens_per_second > 0 || settings.limits.is_leased) {
      // A token is at least a byte.
      const double by_length = std::min(most.input, std::max(static_cast<double>(request.body_size()), used.input)) +
                               std::max(likely_output, std::min(most.output, static_cast<double>(reply_bytes)));
      setup_.service->settle(setup_.context, used.total() - answered.spec.cost.total(),
                             {.reserved = answered.attempt.reserved,
                              .most = most.total(),
                              .used = is_stated ? std::optional(used) : std::nullopt,
                              .by_length = by_length});
    }
    return usage;
  }

 private:
  static std::uint32_t whole(double tokens) { return static_cast<std::uint32_t>(std::ceil(tokens)); }

  const StreamSetup& setup_;
  Tokens total_;
};

}  // namespace sluice
