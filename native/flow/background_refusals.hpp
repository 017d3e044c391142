#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "clock.hpp"

namespace sluice {

// The share of requests that a server refuses however few it is sent. It shows when halving the rate, again and again,
// does not end the refusals. Without an allowance for them, the rate would sink to nothing.
class BackgroundRefusals {
 public:
  void on_send(bool is_paced, TimePoint now) {
    ++sent_;
    // What looked like background may have been a crowd that has since settled.
    share_ *= is_paced ? std::exp2(-to_seconds(now - sent_at_) / kHalfLifeSeconds) : 1;
    sent_at_ = now;
    credit_ = std::min(kMostCredit, credit_ + std::min(kMargin * share_, (1 + share_) / 2));
  }

  // Counts a refusal, and says whether the background explains it.
  bool explains_refusal() {
    ++refused_;
    const bool has_credit = credit_ >= 1;
    credit_ -= has_credit ? 1 : 0;
    return has_credit;
  }

  // After each change of the rate. True if lowering it has proved useless.
  bool is_useless(double rate, TimePoint now) {
    // On the way down, a run of luck may raise it, but by less than a halving.
    if (rate > marked_rate_ / 2 && rate <= marked_rate_ * (halvings_ > 0 ? 2 : 1)) {
      return false;
    }
    halvings_ = rate > 0 && rate < marked_rate_ ? halvings_ + 1 : 0;
    // Executors that start together push one another down too, but within seconds.
    const bool has_lasted = now - marked_at_ > std::chrono::seconds(10) && halvings_ >= kHalvings;
    if (has_lasted) {
      share_ = static_cast<double>(refused_) / static_cast<double>(std::max<std::size_t>(sent_, 1));
      credit_ = kMostCredit;
    }
    marked_rate_ = has_lasted ? 0 : rate;
    marked_at_ = now;
    sent_ = refused_ = 0;
    return has_lasted;
  }

 private:
  static constexpr unsigned kHalvings = 6;
  static constexpr double kMargin = 1.5;
  static constexpr double kMostCredit = 12;
  static constexpr double kHalfLifeSeconds = 120;

  double share_ = 0;
  double credit_ = 0;
  TimePoint sent_at_;

  // The rate at its last peak or halving, and what has happened since.
  double marked_rate_ = 0;
  TimePoint marked_at_;
  unsigned halvings_ = 0;
  std::size_t sent_ = 0;
  std::size_t refused_ = 0;
};

}  // namespace sluice
