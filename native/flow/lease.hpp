#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "rate_meter.hpp"

namespace sluice {

// A service's share of a limit on the whole job. It starts as nothing, and is nothing again unless it is renewed.
//
// Each request is paid for beforehand, by holding a rate for long enough. So a share that passes from one executor to
// the next brings no free request with it.
class Lease {
 public:
  struct Share {
    std::size_t slots = 0;
    double per_second = 0;
  };

  [[nodiscard]] Share share(TimePoint now) const { return now < ends_at_ ? share_ : Share{}; }

  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const {
    return in_flight < share_.slots && now >= paid_at_ && now < ends_at_;
  }

  [[nodiscard]] TimePoint next_admission(TimePoint now) const { return paid_at_ > now ? paid_at_ : kNever; }

  // Only after admits().
  void spend(TimePoint now) {
    paid_at_ = std::max(paid_at_, now - kSlack) + from_seconds(1 / share_.per_second);
    ++sent_;
  }

  // Gives the requests sent since the last call. The next grant's term counts from here, which is before the driver
  // hears of it: however late the grant arrives, it ends here sooner than it does there.
  std::size_t ask(TimePoint now) {
    asked_at_ = now;
    return std::exchange(sent_, 0);
  }

  // Call take_wait() first.
  void grant(Share share, Duration term, TimePoint now) {
    if (share_.slots > 0) {
      const TimePoint held_until = std::min(now, ends_at_);
      owed_ = to_seconds(std::max(paid_at_, held_until - kSlack) - held_until) * share_.per_second;
      owed_ = std::max(owed_, -1.0);
    }
    const bool is_usable = share.slots > 0 && share.per_second > 0 && asked_at_ + term > now;
    share_ = is_usable ? share : Share{};
    ends_at_ = is_usable ? asked_at_ + term : now;
    paid_at_ = is_usable ? now + from_seconds(owed_ / share.per_second) : kLongAgo;
  }

  // The time without any share since the last call.
  Duration take_wait(TimePoint now) {
    const TimePoint since = std::max(std::exchange(counted_until_, now), ends_at_);
    return since == kLongAgo || since > now ? Duration{} : now - since;
  }

 private:
  static constexpr Duration kSlack = RateMeter::kSlack;

  Share share_;
  TimePoint asked_at_ = kLongAgo;
  TimePoint ends_at_ = kLongAgo;
  TimePoint paid_at_ = kLongAgo;
  TimePoint counted_until_ = kLongAgo;
  // The part of the next request that was unpaid at the last grant.
  double owed_ = 1;
  std::size_t sent_ = 0;
};

}  // namespace sluice
