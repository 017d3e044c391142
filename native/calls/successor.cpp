#include "successor.hpp"

#include <algorithm>

namespace sluice::successor {
namespace {

constexpr unsigned kMostRowRetries = 3;
// Work that is not ready seldom is within milliseconds, and each request may be billed.
constexpr unsigned kFirstPendingStep = 6;

std::optional<CallState> within_max_attempts(const Call& settled, CallState first) {
  first.sends = settled.state().sends;
  return is_exhausted(settled.spec, settled.state()) ? std::nullopt : std::optional(first);
}

}  // namespace

// The parts share its deadline, which starts anew whenever one of them passes. Rows that have failed while others
// passed get a new one, or those that hang would use it up before they are alone.
std::optional<CallState> of_split(const Call& settled) {
  const CallState& last = settled.state();
  const bool has_failed = last.outcome != AttemptOutcome::kSuccess;
  return within_max_attempts(settled,
                             {.outcome = last.outcome,
                              .split_after = last.outcome,
                              .split_after_status = last.status,
                              .failures = has_failed ? 1U : 0U,
                              .started = has_failed && last.times_singled_out == 0 ? last.started : std::nullopt,
                              .not_before = last.not_before,
                              .times_singled_out = last.times_singled_out,
                              .singled_out_at = last.singled_out_at});
}

std::optional<CallState> of_reencoding(const Call& settled) { return within_max_attempts(settled, {}); }

std::optional<CallState> of_row_retry(const Call& settled, TimePoint now) {
  const unsigned retries = settled.state().row_retries + 1;
  if (retries > kMostRowRetries) {
    return std::nullopt;
  }
  return within_max_attempts(
      settled, {.phase = Phase::kBackingOff, .pause_step = retries, .row_retries = retries, .started = now});
}

// The server is well, so waiting for its work is no failure, and only time ends it.
std::optional<CallState> of_pending(const Call& settled, Duration retry_after, TimePoint now) {
  if (now + retry_after >= std::min(settled.state().pending_since, now) + settled.spec.timeouts().retry_deadline) {
    return std::nullopt;
  }
  return within_max_attempts(settled, {.phase = Phase::kBackingOff,
                                       .pause_step = std::max(settled.state().pause_step + 1, kFirstPendingStep),
                                       .started = now,
                                       .pending_since = std::min(settled.state().pending_since, now),
                                       .not_before = now + retry_after});
}

CallState of_redirect(const Call& settled) { return {.pending_since = settled.state().pending_since}; }

// It is another request, so its attempts count anew. Without a delay, it is progress and no wait.
std::optional<CallState> of_follow_up(const Call& settled, Duration delay, TimePoint moved_up_at, TimePoint now) {
  if (delay <= Duration{}) {
    return CallState{};
  }
  const TimePoint since = std::max(std::min(settled.state().pending_since, now), moved_up_at);
  if (delay >= since + settled.spec.timeouts().retry_deadline - now) {
    return std::nullopt;
  }
  return CallState{.pending_since = since, .not_before = now + delay};
}

}  // namespace sluice::successor
