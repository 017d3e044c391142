#pragma once

#include <algorithm>

#include "clock.hpp"

namespace sluice {

// Spaces events evenly, to a rate.
class Pacer {
 public:
  [[nodiscard]] TimePoint ready_at() const { return ready_at_; }

  // A rate of 0 is no limit.
  void spend(double amount, double per_second, TimePoint now) {
    ready_at_ = per_second > 0 ? std::max(ready_at_, now - kSlack) + from_seconds(amount / per_second) : kLongAgo;
  }

  void hold_until(TimePoint time) { ready_at_ = time; }

 private:
  // Timers fire late, and that time is made up for.
  static constexpr Duration kSlack = std::chrono::milliseconds(5);

  TimePoint ready_at_ = kLongAgo;
};

}  // namespace sluice
