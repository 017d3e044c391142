#pragma once

#include <algorithm>

#include "clock.hpp"

namespace sluice {

// Holds spending to a rate where each amount is an estimate, to be corrected later. What is given back pays for later
// requests; without that only the estimates that were too low would count.
class TokenPacer {
 public:
  [[nodiscard]] TimePoint ready_at() const {
    return debt_ > 0 && per_second_ > 0 ? counted_at_ + from_seconds(std::min(debt_ / per_second_, kLongestWaitSeconds))
                                        : kLongAgo;
  }

  // 0 is no limit.
  void set_rate(double per_second, TimePoint now) {
    spend(0, now);
    per_second_ = kShareUsed * per_second;
    debt_ = per_second > 0 ? debt_ : 0;
  }

  // Counts even before there is a rate.
  void owe(double tokens, TimePoint now) {
    spend(0, now);
    debt_ += tokens;
  }

  // Negative to give some back.
  void spend(double tokens, TimePoint now) {
    if (per_second_ > 0) {
      const double repaid = debt_ - (per_second_ * to_seconds(now - counted_at_));
      const double owed = std::max(repaid, std::min(debt_, -kSlackSeconds * per_second_));
      debt_ = std::max(owed + tokens, -kMostCreditSeconds * per_second_);
    }
    counted_at_ = now;
  }

 private:
  // A minute's last request may be a long one, and its estimate may be low.
  static constexpr double kShareUsed = 0.97;
  // Timers fire late, and that time is made up for.
  static constexpr double kSlackSeconds = 0.005;
  static constexpr double kMostCreditSeconds = 5;
  static constexpr double kLongestWaitSeconds = 1e8;

  double per_second_ = 0;
  double debt_ = 0;
  TimePoint counted_at_;
};

}  // namespace sluice
