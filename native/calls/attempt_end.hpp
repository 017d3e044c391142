#pragma once

#include <string>

#include "call.hpp"

namespace sluice {

// A server that has answered with another status may have acted, whatever its error stands for.
inline bool is_status_inferred(const Judgement& judgement) {
  return !judgement.came_as.empty() && !judgement.came_as.starts_with(std::to_string(judgement.status));
}

// What a call's state machine is told of an attempt. The call may go to this many `urls`.
inline event::AttemptEnded end_of(const Attempt& ended, const Timeouts& timeouts, std::size_t urls) {
  const Exchange& exchange = ended.exchange;
  const bool has_timed_out =
      exchange.failure && exchange.failure->kind == FailureKind::kTimeout && ended.ended_at >= ended.times_out_at;
  return {.outcome = ended.judgement.outcome,
          .status = ended.judgement.status,
          .was_cut_short = has_timed_out && ended.times_out_at - ended.sent.at < timeouts.request_timeout,
          .can_renew = exchange.credentials != nullptr && exchange.credentials->is_renewable(),
          // Another URL need not be waited for.
          .retry_after = urls == 1 && ended.judgement.outcome != AttemptOutcome::kSuccess ? ended.judgement.retry_after
                                                                                          : Duration{},
          .is_status_inferred = is_status_inferred(ended.judgement)};
}

}  // namespace sluice
