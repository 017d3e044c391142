#include "call_state.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

using enum AttemptOutcome;

// One for credentials that were replaced while the request was out, and one for what a fresh look then finds.
constexpr unsigned kMostRenewals = 2;
constexpr unsigned kMostRedirects = 3;
constexpr unsigned kMostRowRetries = 3;
constexpr unsigned kMostEndpointsAsked = 4;

// The chances of bad luck below which a row is blamed, and a batch is split. A throttled batch needs more evidence,
// since splitting it under a real quota only makes more requests.
constexpr double kChanceToBlame = 1e-7;
constexpr double kChanceToSplit = 0.25;
constexpr double kChanceToSplitThrottled = 1e-3;

// Applies one event to a copy of the state.
class Transition {
 public:
  Transition(const CallSpec& spec, CallState& state, const Evidence& evidence, TimePoint now)
      : spec_(spec), state_(state), evidence_(evidence), now_(now) {}

  void operator()(event::Turn /*event*/) {
    if (state_.failures == 0) {
      state_.started = now_;
    }
    if (state_.phase != Phase::kResending) {
      start_deadline();
      if (state_.failures > 0 && (weigh_evidence() || give_up_if_overdue())) {
        return;
      }
      ++state_.attempts;
      state_.renewals = state_.redirects = 0;
    }
    enter(Phase::kInFlight);
  }

  void operator()(event::AttemptEnded event) {
    state_.status = event.status;
    if (event.outcome == kRedirect && state_.redirects++ < kMostRedirects) {
      return enter(Phase::kResending);
    }
    state_.sends += event.outcome == kUnreachable ? 0 : 1;
    const bool may_resend = !is_exhausted();
    if (event.outcome == kStaleConnection && may_resend) {
      return enter(Phase::kResending);
    }
    state_.outcome = event.outcome == kRedirect          ? kWrongAddress
                     : event.outcome == kStaleConnection ? kUnavailable
                                                         : event.outcome;
    if (event.outcome == kDropped) {
      settle(may_resend ? Verdict::kDropped : Verdict::kExhausted);
    } else if (event.outcome == kUnauthorized && event.status != 407 && event.can_renew && may_resend &&
               state_.renewals < kMostRenewals) {
      enter(Phase::kRenewing);
    } else if (event.was_cut_short && state_.failures > 0) {
      // That is no news: the cause that used up the time stays.
      give_up();
    } else {
      enter(Phase::kEnded);
    }
  }

  // Only a refusal of up-to-date credentials counts as one.
  void operator()(event::CredentialsChecked event) {
    ++state_.renewals;
    state_.outcome = event.has_timed_out ? kUnavailable : state_.outcome;
    enter(event.are_new ? Phase::kResending : Phase::kEnded);
  }

  void operator()(event::EndpointJudged /*event*/) {
    const AttemptOutcome outcome = state_.outcome;
    if (outcome == kSuccess || spec_.purpose == Purpose::kProbe) {
      return settle(Verdict::kAnswered);
    }
    ++state_.failures;
    if (spec_.purpose == Purpose::kMetadata) {
      judge_metadata();
    } else if (outcome == kFinal || is_plain_mistake()) {
      settle(Verdict::kFailed);
    } else if (outcome == kUnreachable) {
      retry();
    } else if (outcome == kBadRow && spec_.rows == 1) {
      settle(Verdict::kBlamed);
    } else if (is_exhausted()) {
      settle(Verdict::kExhausted);
    } else {
      evidence_.has_known_good ? suspect() : suspect_without_evidence();
    }
  }

  void operator()(event::EvidenceGathered /*event*/) {
    if (!weigh_evidence()) {
      // The request that has just passed may have used up a quota.
      enter(state_.outcome == kThrottled ? Phase::kBackingOff : Phase::kQueued);
    }
  }

  void operator()(event::NoEvidence /*event*/) { retry(); }

  void operator()(event::EndpointLost /*event*/) { enter(Phase::kQueued); }

  void operator()(event::Outage /*event*/) {
    start_deadline();
    give_up_if_overdue();
  }

  // Waiting for a turn takes none of a call's time.
  void operator()(event::Recovery /*event*/) {
    if (state_.failures == 0 || state_.phase == Phase::kQueued) {
      state_.started.reset();
    }
  }

  void operator()(event::Postponed event) {
    if (state_.started) {
      *state_.started += event.by;
    }
  }

  // Each part is a step forward, so it has a deadline of its own.
  void operator()(event::Split /*event*/) {
    follow({.outcome = state_.outcome,
            .split_after = state_.outcome,
            .split_after_status = state_.status,
            .failures = state_.outcome == kSuccess ? 0U : 1U});
  }

  void operator()(event::Reencoded /*event*/) { follow({}); }

  void operator()(event::RowsRetried /*event*/) {
    if (state_.row_retries < kMostRowRetries) {
      const unsigned retries = state_.row_retries + 1;
      follow({.phase = Phase::kBackingOff, .pause_step = retries, .row_retries = retries, .started = now_});
    }
  }

  // A search shares one deadline, and slows down as it goes on.
  void operator()(event::Searched event) {
    follow({.phase = event.tries < kQuickTries ? Phase::kQueued : Phase::kBackingOff,
            .attempts = state_.attempts,
            .failures = 1,
            .pause_step = std::min(event.tries / 4, 7U),
            .started = state_.started});
  }

 private:
  static constexpr unsigned kQuickTries = 8;

  // A call that has failed may wait long behind earlier rows, and the service is not down while it serves them.
  void start_deadline() {
    const TimePoint started = state_.started.value_or(now_);
    state_.started = state_.phase == Phase::kQueued ? std::max(started, evidence_.last_success) : started;
  }

  // Makes `first` the state of a call that takes over rows, unless those may not be sent again.
  void follow(CallState first) {
    if (!is_exhausted()) {
      first.sends = state_.sends;
      state_ = first;
    }
  }

  [[nodiscard]] bool is_exhausted() const {
    const unsigned most = spec_.caller->max_attempts;
    return most != 0 && state_.sends >= most && spec_.purpose != Purpose::kMetadata;
  }

  // Where a failed task loses nothing, a wrong URL or credential is not waited out.
  [[nodiscard]] bool is_plain_mistake() const {
    return is_about_the_scorer(state_.outcome) && !evidence_.has_known_good && !spec_.caller->keeps_bad_rows &&
           state_.failures >= std::min(evidence_.endpoints, kMostEndpointsAsked);
  }

  // A server need not have metadata, and a gateway may forbid all but scoring. But one instance may be the wrong one,
  // and a 500 or a 401 may pass.
  void judge_metadata() {
    const bool may_pass = state_.status == 500 || state_.status == 401 || state_.status == 407;
    if (state_.outcome == kFinal) {
      settle(Verdict::kFailed);
    } else if (!is_refusal(state_.outcome) || (may_pass && now_ < *state_.started + spec_.caller->grace())) {
      retry();
    } else {
      state_.failures < std::min(evidence_.endpoints, kMostEndpointsAsked) ? enter(Phase::kQueued)
                                                                           : settle(Verdict::kAnswered);
    }
  }

  // Whether the failure itself points into the batch, so that sending all of it again would be a waste.
  [[nodiscard]] bool points_into_batch() const {
    const AttemptOutcome outcome = state_.outcome;
    const bool is_as_before = outcome == state_.split_after && state_.status == state_.split_after_status;
    if (spec_.rows > 1 && outcome == kThrottled) {
      // A quota of rows never has room for a batch that is larger than all of it.
      return evidence_.is_largest ? state_.failures > 1 || is_as_before : is_as_before && state_.failures > 3;
    }
    return spec_.rows > 1 && (outcome == kTooLarge || outcome == kBadRow ||
                              (outcome == kTimeout && spec_.tuned_rows > 0) || is_as_before);
  }

  void suspect_without_evidence() {
    if (state_.failures == 1 && !points_into_batch() && !evidence_.endpoint_is_ejected) {
      retry();
    } else if (!give_up_if_overdue()) {
      settle(Verdict::kUnexplained);
    }
  }

  void suspect() {
    state_.has_failure_to_weigh = true;
    if (points_into_batch() && !evidence_.endpoint_is_ejected) {
      return settle(Verdict::kSplit);
    }
    // Most failures pass with one retry. Later ones too are now and then retried with no other request in between,
    // or a balancer with two pods could give this one the broken pod every time.
    // A timeout has used up too much of the deadline for that.
    const bool is_worth_evidence =
        state_.outcome == kThrottled ? state_.failures >= 4 : state_.failures % 4 != 1 || state_.outcome == kTimeout;
    if (evidence_.can_probe && (is_worth_evidence || points_into_batch())) {
      enter(Phase::kAwaitingEvidence);
    } else {
      retry();
    }
  }

  // True if that settles the call.
  bool weigh_evidence() {
    if (!std::exchange(state_.has_failure_to_weigh, false)) {
      return false;
    }
    Suspicion& suspicion = state_.suspicion;
    suspicion.add(evidence_.others);
    if (!evidence_.others.served_since) {
      return false;
    }
    // The service is not down, so the time so far is not held against it.
    state_.started = now_;
    const bool is_throttled = state_.outcome == kThrottled;
    state_.pause_step = is_throttled ? state_.pause_step : 0;
    // A quota refuses some requests more than others, so there only a request that fails alone is suspect.
    const double chance = is_throttled ? suspicion.chance_alone : std::min(suspicion.chance, suspicion.chance_alone);
    if (spec_.rows > 1) {
      const bool has_repeated = suspicion.strikes > 1 || (state_.failures > 1 && evidence_.others.failed == 0);
      if (is_throttled ? chance <= kChanceToSplitThrottled
                       : points_into_batch() || (has_repeated && chance <= kChanceToSplit)) {
        settle(Verdict::kSplit);
      }
    } else if (chance <= kChanceToBlame) {
      settle(Verdict::kBlamed);
    }
    return state_.phase == Phase::kSettled;
  }

  void retry() {
    if (!give_up_if_overdue()) {
      ++state_.pause_step;
      enter(Phase::kBackingOff);
    }
  }

  // A call whose endpoint has served others since it failed is not waiting for a service that is down.
  bool give_up_if_overdue() {
    if (now_ < deadline_of(spec_, state_, evidence_).at) {
      return false;
    }
    if (state_.has_failure_to_weigh && evidence_.others.served_since) {
      return weigh_evidence();
    }
    give_up();
    return true;
  }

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
  // A throttled call only waits its turn for as long as the job advances.
  const bool is_waiting = state.outcome == AttemptOutcome::kThrottled && evidence.has_known_good;
  const TimePoint last =
      std::max(*state.started, is_waiting ? evidence.last_success : kLongAgo) + timeouts.retry_deadline;
  const bool is_refused = evidence.has_known_good && evidence.refused_since != kNever;
  if ((evidence.is_unreachable || is_refused) && timeouts.startup_timeout < timeouts.retry_deadline) {
    const TimePoint start = is_refused ? std::max(*state.started, evidence.refused_since) : *state.started;
    return {std::min(last, start + timeouts.startup_timeout), DeadlineKind::kStartupTimeout};
  }
  return {last, DeadlineKind::kRetryDeadline};
}

}  // namespace sluice
