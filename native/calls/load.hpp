#pragma once

// What the end of an attempt says of a server's load.

#include <algorithm>

#include "call.hpp"
#include "fleet.hpp"

namespace sluice {

// A full listen queue leaves a connection unanswered.
inline bool was_not_accepted(const Call& call) {
  const Exchange& exchange = call.attempt.exchange;
  return !exchange.connected && exchange.failure && exchange.failure->kind == FailureKind::kTimeout;
}

inline Ended::Kind kind_of(const Call& call) {
  using enum Ended::Kind;
  const AttemptOutcome outcome = call.state().outcome;
  if (outcome == AttemptOutcome::kSuccess) {
    return kAnswer;
  }
  if (says_to_wait(outcome, call.state().status)) {
    return kRefusal;
  }
  if (was_not_accepted(call)) {
    return call.attempt.use.endpoint->succeeded_at != kLongAgo ? kOverflow : kOther;
  }
  return outcome == AttemptOutcome::kTimeout ? kTimeout : kOther;
}

constexpr bool may_be_full(Ended::Kind kind) { return kind == Ended::Kind::kRefusal || kind == Ended::Kind::kOverflow; }

inline Ended ended_of(const Call& call, TimePoint last_success, TimePoint now) {
  // Chance and a full server seldom refuse the same rows this often while others pass.
  constexpr unsigned kFailuresToSuspect = 3;
  const CallState& state = call.state();
  const Timeouts& timeouts = call.spec.timeouts();
  const Duration wait = call.attempt.judgement.retry_after;
  const bool has_repeated = state.failures >= kFailuresToSuspect || state.split_after != AttemptOutcome::kSuccess;
  return {.at = now,
          .kind = kind_of(call),
          .request_timeout = std::min(timeouts.request_timeout, timeouts.retry_deadline),
          .retry_after = wait <= timeouts.retry_deadline ? wait : Duration{},
          .is_suspect = has_repeated && last_success > state.failed_at,
          .job_largest_answer = call.spec.caller->job_largest_answer.load(std::memory_order_relaxed)};
}

// A full server fails as a broken one does. True if the failure is not to count against its endpoint.
inline bool is_load(const Call& call, const Ended& ended, const Fleet& fleet, bool is_shut_out) {
  const Attempt& attempt = call.attempt;
  const Endpoint& endpoint = *attempt.use.endpoint;
  if (!may_be_full(ended.kind) || attempt.use.is_health_check) {
    return false;
  }
  // One connection to a server that has just answered may as well have lost a packet.
  if (ended.kind == Ended::Kind::kOverflow && call.state().failures == 0 &&
      endpoint.succeeded_at > attempt.sent.at - from_seconds(2 * endpoint.latency)) {
    return true;
  }
  if (fleet.has_other_than(endpoint, ended.at)) {
    return endpoint.succeeded_at > attempt.sent.at;
  }
  // Where no other could take its place, it is an outage only once the server holds nothing and still refuses.
  return endpoint.in_flight > 0 || (ended.kind == Ended::Kind::kRefusal && !is_shut_out);
}

}  // namespace sluice
