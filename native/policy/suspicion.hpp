#pragma once

// The evidence from which a failure is put down to a request's rows, to chance or to the service.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "clock.hpp"

namespace sluice {

// What an endpoint did with other requests, from one failed attempt until the next.
struct Witnesses {
  // Of the batches that had never failed, since the others may hold bad rows.
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  // Of all requests.
  std::uint64_t served = 0;
  // One that was sent after the failure has passed, so the failure was not the start of an outage.
  bool served_since = false;
  // The failed attempt met more others at the endpoint than the last to pass, so it may just have been one too many.
  bool was_busier = false;
};

// What speaks against one request.
struct Suspicion {
  // The failures after which the endpoint served others, and how many it served.
  unsigned strikes = 0;
  std::uint64_t served = 0;
  // Those of the strikes that were refusals.
  unsigned refusals = 0;
  // The chance that it has lately been the only one to fail. The bound holds for a server which fails at random, at any
  // rate, even a rate that changes from one attempt to the next.
  double chance_alone = 1;

  void add(const Witnesses& others, bool was_refusal, bool may_be_load) {
    // However many others passed, one failure may be a passing fault.
    constexpr double kLeastShare = 1.0 / 16;
    if (others.failed > 0) {
      chance_alone = 1;
    }
    if (others.served_since) {
      ++strikes;
      refusals += was_refusal ? 1 : 0;
      served += others.served;
    }
    if (others.served_since && !may_be_load && others.failed == 0 && others.passed > 0) {
      // At a rate p, one failure and n passes have the chance p(1-p)^n, which is at most 1 / 2(n+1).
      chance_alone *= std::max(kLeastShare, 1 / static_cast<double>(others.passed + 1)) / 2;
    }
  }
};

// How often a model fails by chance. A bad row never passes, so that is the share of its successes which had failed
// before.
class Flakiness {
 public:
  void on_success(bool had_failed) {
    recent_ = averaged(recent_, had_failed, kRecentSuccesses);
    usual_ = averaged(usual_, had_failed, kUsualSuccesses);
  }

  [[nodiscard]] double rate() const { return std::min(std::max(recent_, usual_), kHighest); }

 private:
  // One mean sees a spell begin, and the other is steady.
  static constexpr double kRecentSuccesses = 16;
  static constexpr double kUsualSuccesses = 256;
  // After an outage nearly every success had failed, and a bad row must not be sent without end.
  static constexpr double kHighest = 0.75;
  // Ends the decay before the numbers are denormal, and slow.
  static constexpr double kNegligible = 1e-12;

  static double averaged(double mean, bool had_failed, double successes) {
    const double next = mean + (((had_failed ? 1 : 0) - mean) / successes);
    return next < kNegligible ? 0 : next;
  }

  double recent_ = 0;
  double usual_ = 0;
};

// A model's failures since it last served a request, or showed an outage.
struct FailureRun {
  // Different ones.
  unsigned calls = 0;
  TimePoint first = kNever;
  TimePoint last = kLongAgo;

  // One from before a `pause` in the requests is forgotten.
  void add(bool is_first_attempt, TimePoint sent_at, Duration pause, TimePoint now) {
    const FailureRun before = last < sent_at - pause ? FailureRun{} : *this;
    *this = {before.calls + (is_first_attempt ? 1 : 0), std::min(before.first, now), now};
  }
};

}  // namespace sluice
