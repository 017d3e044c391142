#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "clock.hpp"

namespace sluice {

using Random = std::minstd_rand;

// The wait after the nth failure in a row: it doubles up to `longest`, and its second half is left to chance.
inline Duration backoff(unsigned failures, Duration first, Duration longest, Random& random) {
  const int doublings = static_cast<int>(std::clamp(failures, 1U, 30U)) - 1;
  const double full = std::min(std::ldexp(to_seconds(first), doublings), to_seconds(longest));
  return from_seconds(full * std::uniform_real_distribution(0.5, 1.0)(random));
}

// Keeps retries to a share of the successes, plus a trickle, so that they cannot multiply an outage's load.
class RetryBudget {
 public:
  // A retry that passes has added no load. Without its token back, those left by an outage would go at a trickle.
  void earn(bool was_retry) { tokens_ = std::min(tokens_ + kPerSuccess + (was_retry ? 1 : 0), kMost); }

  // Takes a token if there is one.
  bool spend(TimePoint now) {
    tokens_ = std::min(tokens_ + (to_seconds(now - refilled_at_) * kPerSecond), kMost);
    refilled_at_ = now;
    if (tokens_ < 1) {
      return false;
    }
    --tokens_;
    return true;
  }

  // When to ask again after a refusal.
  [[nodiscard]] TimePoint next_token() const { return refilled_at_ + from_seconds(1 / kPerSecond); }

 private:
  static constexpr double kPerSuccess = 0.5;
  static constexpr double kPerSecond = 10;
  static constexpr double kMost = 100;

  double tokens_ = kMost;
  TimePoint refilled_at_;
};

}  // namespace sluice
