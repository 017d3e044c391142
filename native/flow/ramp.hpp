#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>

#include "clock.hpp"

namespace sluice {

// The start of tuning. The replies that come within one round trip show how many requests the model serves at once, and
// several times as many are tried. That needs no judgement of single latencies, which vary. Times are in seconds.
class Ramp {
 public:
  [[nodiscard]] bool has_begun() const { return replies_ > 0; }
  [[nodiscard]] double limit() const { return limit_; }
  // The latency without a queue.
  [[nodiscard]] double base() const { return base_; }
  // The most replies within that time.
  [[nodiscard]] double proven() const { return proven_; }

  // `position` is how many were in flight when it left, and it has overtaken `passed` of them at least.
  void on_reply(double latency, std::size_t position, std::size_t passed, double timeout, TimePoint now) {
    // The first reply may have had to wake the model, and the later ones may have queued.
    if (++replies_ <= kRepliesForBase) {
      first_ = replies_ == 1 ? latency : first_;
      log_sum_ += std::log(latency);
      base_ = std::min(first_, std::exp(log_sum_ / replies_));
    }
    learn_from_order(latency, position, passed, timeout);
    recent_.push_back(now);
    while (to_seconds(now - recent_.front()) > kWindow * base_) {
      recent_.pop_front();
    }
    proven_ = std::max(proven_, static_cast<double>(recent_.size()));
    // Where latencies vary, few come in a short round trip, but a quick one has not waited behind many.
    const auto ahead = static_cast<double>(position);
    if (latency <= kQuick * base_ && room(timeout) >= 2 * kStep) {
      proven_ = std::max(proven_, std::floor(ahead / kQuick));
    }
    if (proven_ >= kProgress * progress_) {
      progress_ = proven_;
      extend(now);
    }
    // Other executors are starting too, which the first reply cannot show.
    step_ = std::min(proven_ == 1 ? kFirstStep : kStep, room(timeout));
    const double safe = std::max(limit_, kShareOfTimeout * timeout * ahead / latency);
    limit_ = std::max(1.0, std::floor(std::min(step_ * proven_, safe)));
  }

  // By how much a request may be made slower as well.
  [[nodiscard]] double room_for_rows(double timeout) const { return room(timeout) / step_; }

  void extend(TimePoint now) {
    progress_at_ = now;
    progress_reply_ = replies_;
  }

  [[nodiscard]] bool has_stalled(TimePoint now) const {
    return to_seconds(now - progress_at_) > 2.5 * base_ &&
           (!may_be_chance_ || replies_ >= progress_reply_ + kRepliesToStall);
  }

 private:
  static constexpr unsigned kRepliesForBase = 4;
  // Short of a round trip, so that no worker is counted twice.
  static constexpr double kWindow = 0.8;
  static constexpr double kShareOfTimeout = 0.8;
  static constexpr double kQuick = 1.4;
  static constexpr double kProgress = 1.25;
  static constexpr double kFirstStep = 3;
  static constexpr double kStep = 6;
  // Quicker servers are often bound by one processor, and their threads overtake each other too.
  static constexpr double kSlow = 0.25;
  static constexpr double kMostSpread = 4;
  static constexpr unsigned kRepliesToStall = 8;

  // After a first reply that was quick by chance, the usual ones look like a queue. But a queue keeps its order: a
  // request that overtakes others was served beside them, and as many requests as that have not waited.
  void learn_from_order(double latency, std::size_t position, std::size_t passed, double timeout) {
    may_be_chance_ = first_ >= kSlow && latency <= 2 * kMostSpread * first_ && room(timeout) >= 2 * kStep;
    has_varied_ |= latency > kQuick * base_;
    if (may_be_chance_ && latency <= kMostSpread * first_) {
      served_together_ = std::max(served_together_, std::min(passed + 1, position));
    }
    if (position <= served_together_) {
      unqueued_sum_ += std::min(latency, kMostSpread * first_);
      ++unqueued_;
    }
    if (has_varied_ && served_together_ > 1) {
      proven_ = std::max(proven_, static_cast<double>(served_together_));
      base_ = std::max(base_, unqueued_sum_ / std::max(unqueued_, 1.0));
    }
  }

  // Even if a whole step turns into a queue, the latency stays short of a timeout.
  [[nodiscard]] double room(double timeout) const { return kShareOfTimeout * timeout / base_; }

  unsigned replies_ = 0;
  unsigned progress_reply_ = 0;
  double first_ = 0;
  std::size_t served_together_ = 1;
  double unqueued_sum_ = 0;
  double unqueued_ = 0;
  bool may_be_chance_ = false;
  bool has_varied_ = false;
  double log_sum_ = 0;
  double base_ = 0;
  std::deque<TimePoint> recent_;
  double proven_ = 0;
  double progress_ = 0;
  TimePoint progress_at_;
  double step_ = 1;
  double limit_ = 1;
};

}  // namespace sluice
