#pragma once

#include <cstdint>
#include <optional>

#include "codec.hpp"
#include "stream_setup.hpp"

namespace sluice {

// Counts the tokens and the money of one stream's replies, for its totals and for the user's limits. It runs on the
// task thread.
class UsageMeter {
 public:
  struct Totals {
    std::int64_t input_tokens = 0;
    std::int64_t output_tokens = 0;
    std::int64_t cached_input_tokens = 0;
    std::int64_t reasoning_tokens = 0;
    double cost = 0;
  };

  explicit UsageMeter(const StreamSetup& setup) : setup_(setup) {}

  [[nodiscard]] const Totals& totals() const { return totals_; }

  // Completes the usage with a guess by length, where the reply has none. Gives its cost, if prices are set.
  std::optional<double> count(Usage& usage, const Call& answered) {
    const bool has_tokens = answered.request.most_cost.total() > 0 || usage.input_tokens || usage.output_tokens;
    if (!has_tokens && !setup_.config.prices) {
      return std::nullopt;
    }
    const double cost = has_tokens ? count_tokens(usage, answered) : count_request(answered);
    totals_.cost += cost;
    return setup_.config.prices ? std::optional(cost) : std::nullopt;
  }

 private:
  double count_tokens(Usage& usage, const Call& answered);
  [[nodiscard]] double count_request(const Call& answered) const;

  const StreamSetup& setup_;
  Totals totals_;
};

}  // namespace sluice
