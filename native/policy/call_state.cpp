#include "call_state.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

using enum AttemptOutcome;

constexpr unsigned kRetriesOn500 = 2;
// One for credentials that were replaced while the request was out, and one for what a fresh look then finds.
constexpr unsigned kMostRenewals = 2;
constexpr unsigned kMostRowRetries = 3;
// One address may be a balancer with a broken pod behind it. Twice in a row gets past a round robin of two.
constexpr unsigned kConfirmations = 2;
constexpr unsigned kConfirmationsWhenFlaky = 20;

// Applies one event to a copy of the state.
class Transition {
 public:
  Transition(const CallSpec& spec, CallState& state, const Evidence& evidence, TimePoint now)
      : spec_(spec), state_(state), evidence_(evidence), now_(now) {}

  void operator()(event::Turn /*event*/) {
    const bool is_pinned = state_.phase == Phase::kResending || state_.phase == Phase::kConfirming;
    if (!state_.has_failed) {
      state_.started = now_;
    } else if (!is_pinned && is_overdue()) {
      return give_up();
    }
    if (state_.phase != Phase::kResending) {
      ++state_.attempts;
      state_.renewals = 0;
      state_.confirmations += state_.phase == Phase::kConfirming ? 1 : 0;
    }
    state_.phase = Phase::kInFlight;
  }

  void operator()(event::AttemptEnded event) {
    // A row cannot be split, so its size is a matter of content.
    state_.outcome = event.outcome == kTooLarge && spec_.rows <= 1 ? kRejection : event.outcome;
    state_.status = event.status;
    if (event.outcome == kStaleConnection) {
      state_.phase = Phase::kResending;
    } else if (event.outcome == kUnauthorized && event.status != 407 && event.can_renew &&
               state_.renewals < kMostRenewals) {
      state_.phase = Phase::kRenewing;
    } else if (event.was_cut_short && state_.has_failed) {
      // That is no news: the cause that used up the time stays.
      give_up();
    } else {
      state_.phase = Phase::kEnded;
    }
  }

  // Only a refusal of up-to-date credentials counts as one.
  void operator()(event::CredentialsChecked event) {
    ++state_.renewals;
    state_.phase = event.are_new ? Phase::kResending : Phase::kEnded;
  }

  void operator()(event::EndpointJudged /*event*/) {
    const AttemptOutcome outcome = state_.outcome;
    if (outcome == kSuccess || lacks_metadata() || spec_.purpose == Purpose::kProbe) {
      return settle(Verdict::kAnswered);
    }
    state_.has_failed = true;
    if (!std::exchange(state_.is_refused, outcome == kUnauthorized) && state_.is_refused) {
      state_.refused_at = now_;
    }
    if (state_.confirmations > 0 && outcome == kRejection && !evidence_.endpoint_is_ejected) {
      return confirm();
    }
    state_.confirmations = 0;
    if (outcome == kRejection) {
      const bool needs_probe = evidence_.endpoint_is_doubtful || (spec_.rows == 1 && !may_retry_500());
      evidence_.has_known_good&& needs_probe ? enter(Phase::kAwaitingProbe) : reject(false);
    } else if (outcome == kBadRow) {
      settle(spec_.rows == 1 ? Verdict::kBlamed : Verdict::kRejected);
    } else if (outcome == kTooLarge) {
      settle(Verdict::kTooLarge);
    } else if (outcome == kFinal || ((outcome == kNotFound || outcome == kUnauthorized) && !evidence_.has_known_good)) {
      settle(Verdict::kFailed);
    } else if (outcome == kTimeout && spec_.tuned_rows > 0 && spec_.rows > 1 && !is_overdue()) {
      settle(Verdict::kTooSlow);
    } else {
      retry();
    }
  }

  void operator()(event::ProbeEnded event) { event.passed ? reject(true) : retry(); }

  void operator()(event::EndpointLost /*event*/) {
    state_.confirmations = 0;
    state_.phase == Phase::kAwaitingProbe ? retry() : enter(Phase::kQueued);
  }

  void operator()(event::Outage /*event*/) {
    state_.started = state_.started.value_or(now_);
    if (is_overdue()) {
      give_up();
    }
  }

  // Waiting for a turn takes none of a call's time.
  void operator()(event::Recovery /*event*/) {
    if (!state_.has_failed) {
      state_.started.reset();
    }
  }

  void operator()(event::Postponed event) {
    if (state_.started) {
      *state_.started += event.by;
    }
  }

  // The halves of a slow batch share its deadline. Others have their own, since each is a step towards the bad rows.
  void operator()(event::Halved /*event*/) {
    state_ = state_.verdict == Verdict::kTooSlow
                 ? CallState{.has_failed = true, .attempts = state_.attempts, .started = state_.started}
                 : CallState{};
  }

  void operator()(event::RowsRetried /*event*/) {
    if (state_.row_retries < kMostRowRetries) {
      state_ = {.phase = Phase::kBackingOff,
                .attempts = state_.attempts,
                .row_retries = state_.row_retries + 1,
                .started = now_};
    }
  }

 private:
  // Any definite answer will do for metadata, which a server need not have. A gateway may forbid all but scoring.
  [[nodiscard]] bool lacks_metadata() const {
    const AttemptOutcome outcome = state_.outcome;
    return spec_.purpose == Purpose::kMetadata && state_.status != 0 &&
           (outcome == kRejection || outcome == kBadRow || outcome == kNotFound || outcome == kFinal ||
            state_.status == 403);
  }

  [[nodiscard]] bool may_retry_500() const {
    return state_.status == 500 && spec_.purpose == Purpose::kBatch && state_.server_errors < kRetriesOn500;
  }

  [[nodiscard]] bool is_overdue() const { return now_ >= deadline_of(spec_, state_, evidence_).at; }

  void confirm() {
    state_.confirmations < (evidence_.endpoint_is_flaky ? kConfirmationsWhenFlaky : kConfirmations)
        ? enter(Phase::kConfirming)
        : settle(Verdict::kBlamed);
  }

  void reject(bool probe_passed) {
    if (may_retry_500()) {
      ++state_.server_errors;
      retry();
    } else {
      spec_.rows == 1 && probe_passed ? enter(Phase::kConfirming) : settle(Verdict::kRejected);
    }
  }

  void retry() { is_overdue() ? give_up() : enter(Phase::kBackingOff); }

  void give_up() {
    state_.expired = deadline_of(spec_, state_, evidence_).kind;
    settle(Verdict::kFailed);
  }

  void settle(Verdict verdict) {
    state_.verdict = verdict;
    enter(Phase::kSettled);
  }

  void enter(Phase phase) { state_.phase = phase; }

  const CallSpec& spec_;
  CallState& state_;
  const Evidence& evidence_;
  TimePoint now_;
};

}  // namespace

CallState next_state(const CallSpec& spec, const CallState& state, const CallEvent& event, const Evidence& evidence,
                     TimePoint now) {
  CallState next = state;
  std::visit(Transition(spec, next, evidence, now), event);
  return next;
}

// A credential that has stopped working gets the shorter time too: enough to be renewed, too little to hide a mistake.
Deadline deadline_of(const CallSpec& spec, const CallState& state, const Evidence& evidence) {
  const Timeouts& timeouts = spec.timeouts();
  const TimePoint last = *state.started + timeouts.retry_deadline;
  if ((evidence.is_unreachable || state.is_refused) && timeouts.startup_timeout < timeouts.retry_deadline) {
    return {std::min(last, std::max(*state.started, state.refused_at) + timeouts.startup_timeout),
            DeadlineKind::kStartupTimeout};
  }
  return {last, DeadlineKind::kRetryDeadline};
}

}  // namespace sluice
