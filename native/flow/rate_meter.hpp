#pragma once

#include <algorithm>

#include "clock.hpp"

namespace sluice {

// Spaces spending evenly, to a rate of requests, rows or tokens. A rate of 0 is no limit.
class RateMeter {
 public:
  // Timers fire late, and that time is made up for.
  static constexpr Duration kSlack = std::chrono::milliseconds(5);

  [[nodiscard]] TimePoint ready_at() const { return ready_at_; }

  // An amount may be an estimate, and a negative one gives some of it back. That pays for later requests, or only the
  // estimates that were too low would count.
  void spend(double amount, double per_second, TimePoint now) {
    if (per_second <= 0) {
      *this = {};
      return;
    }
    ready_at_ = std::max(ready_at_, now - kSlack);
    const double owed = amount - credit_;
    const double paid_now = std::max(owed, -to_seconds(ready_at_ - (now - kSlack)) * per_second);
    credit_ = std::min(paid_now - owed, kMostCreditSeconds * per_second);
    ready_at_ += from_seconds(paid_now / per_second);
  }

  // What is still owed is paid at the new rate.
  void change_rate(double from, double to, TimePoint now) {
    if (ready_at_ > now && from != to) {
      ready_at_ = to > 0 ? now + from_seconds(to_seconds(ready_at_ - now) * from / to) : kLongAgo;
    }
  }

  void hold_until(TimePoint time) { ready_at_ = time; }

 private:
  // More would let a burst through.
  static constexpr double kMostCreditSeconds = 5;

  TimePoint ready_at_ = kLongAgo;
  double credit_ = 0;
};

}  // namespace sluice
