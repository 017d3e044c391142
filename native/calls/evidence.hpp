#pragma once

// The evidence from which a failure is put down to a request's rows, to chance or to the service.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "clock.hpp"

namespace sluice {

// What an endpoint did with other requests, from one failed attempt until the next.
struct OtherRequests {
  // Of the batches that had never failed, since the others may hold bad rows.
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  // Of all requests, and those of them that had met a fault before.
  std::uint64_t served = 0;
  std::uint64_t served_after_fault = 0;
  // One that was sent after the failure has passed, so the failure was not the start of an outage.
  bool served_since = false;
  // The failed attempt met more others at the endpoint than the last to pass, so it may just have been one too many.
  bool was_busier = false;
};

// What a failure says, for blame: that the request is wrong, that the server failed at it, or nothing but "later".
enum class FailureClass : std::uint8_t { kNone, kRefusal, kFault, kWait };

// What speaks against one request.
struct Suspicion {
  // The failures after which the endpoint served others, and how many it served.
  unsigned isolated_failures = 0;
  std::uint64_t served = 0;
  std::uint64_t served_after_fault = 0;
  // Those of the failures that were refusals, and faults.
  unsigned refusals = 0;
  unsigned faults = 0;
  // The chance that it has lately been the only one to fail. The bound holds for a server which fails at random, at any
  // rate, even a rate that changes from one attempt to the next.
  double chance_alone = 1;

  void add(const OtherRequests& others, FailureClass failure, bool may_be_load) {
    // However many others passed, one failure may be a passing fault.
    constexpr double kLeastShare = 1.0 / 16;
    if (others.failed > 0) {
      chance_alone = 1;
    }
    if (others.served_since) {
      ++isolated_failures;
      refusals += failure == FailureClass::kRefusal ? 1 : 0;
      faults += failure == FailureClass::kFault ? 1 : 0;
      served += others.served;
      served_after_fault += others.served_after_fault;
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

  // The chance that a good call fails so before it passes. Where retries are told to wait, they come in waves between
  // which the means forget them, so the successes of its own time count too. And one that a quota seldom `admits` has
  // more attempts in which to be unlucky.
  [[nodiscard]] double rate_for(const Suspicion& own, double admits) const {
    const double meanwhile = static_cast<double>(own.served_after_fault) / static_cast<double>(own.served + 1);
    const double each = std::max(rate(), meanwhile);
    return std::min(each / (each + ((1 - each) * admits)), kHighest);
  }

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

// What a call's state machine knows beyond the call. The endpoint is that of its last attempt.
struct Evidence {
  bool has_scored = false;
  bool has_query_scored = false;
  // Other rows can still be sent, or are on their way, for the first time.
  bool are_rows_left = false;
  std::size_t open_calls = 0;
  unsigned endpoints = 1;
  // The model has never answered, and all its endpoints have failed.
  bool is_unreachable = false;
  // Since when every attempt has had its credentials refused.
  TimePoint refused_since = kNever;
  TimePoint last_success = kLongAgo;
  // The last failure that spoke for an outage.
  TimePoint outage_at = kLongAgo;
  // The last time that other requests, of any executor, were answered while this one's were being turned away.
  TimePoint room_taken_at = kLongAgo;
  // It has several rows, and no request as large has passed.
  bool is_largest = false;
  bool endpoint_is_ejected = false;
  // It was sent to learn whether the model works at all.
  bool was_only_hope = false;
  // The endpoint refused neither the request before it nor the one after.
  bool was_refused_alone = false;
  OtherRequests others;
  // When the latest request that passed was sent, to any endpoint.
  TimePoint success_sent_at = kLongAgo;
  // For the class of its last failure.
  double flakiness = 0;
  FailureRun run;
};

}  // namespace sluice
