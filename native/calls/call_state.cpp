#include "call_state.hpp"

#include <algorithm>
#include <utility>

#include "blame.hpp"

namespace sluice {
namespace {

using enum AttemptOutcome;

// One for credentials that were replaced while the request was out, and one for what a fresh look then finds.
constexpr unsigned kMostRenewals = 2;
constexpr unsigned kMostRedirects = 3;
constexpr unsigned kMostEndpointsAsked = 4;
// Under a real quota, halves only make more requests.
constexpr unsigned kMostThrottledWhole = 4;
// A model that fails at random takes many attempts to tell, so the pause between them stops growing at 0.4 s.
constexpr unsigned kLongestPauseStep = 5;
// Of a call with a host of its own.
constexpr unsigned kMostFailuresAtHost = 4;
constexpr unsigned kMostTimeoutsAtHost = 2;

// A 503 is not among these, since a proxy also gives it for a server that broke off.
bool was_not_acted_on(const event::AttemptEnded& event, std::size_t rows) {
  const bool says_so = event.outcome == kThrottled || (event.outcome == kTooLarge && rows > 1) ||
                       event.outcome == kRedirect || event.status == 401 || event.status == 407;
  return event.outcome == kUnreachable || (says_so && !event.is_status_inferred);
}

// Applies one event to a copy of the state.
class Transition {
 public:
  Transition(const CallSpec& spec, CallState& state, const Evidence& evidence, TimePoint now)
      : spec_(spec), state_(state), evidence_(evidence), blame_(spec, state, evidence), now_(now) {}

  void operator()(event::Turn /*event*/) {
    if (state_.failures == 0) {
      state_.started = now_;
    }
    if (state_.phase != Phase::kResending) {
      start_deadline();
      if (state_.failures > 0 && (weigh_evidence() || settle_without_evidence() || give_up_if_overdue())) {
        return;
      }
      ++state_.attempts;
      state_.renewals = state_.redirects = 0;
    }
    enter(Phase::kInFlight);
  }

  void operator()(event::AttemptEnded event) {
    state_.is_spent = !spec_.is_repeatable && !was_not_acted_on(event, spec_.rows);
    if (event.was_cut_short && state_.failures > 0 && !state_.is_spent) {
      // That is no news: the cause that used up the time stays.
      ++state_.sends;
      return give_up();
    }
    state_.status = event.status;
    if (event.retry_after > Duration{}) {
      // Only a reply that says to wait may ask for more time than there is.
      const Duration longest = says_to_wait(event.outcome, event.status) ? 2 * spec_.timeouts().retry_deadline
                                                                         : spec_.timeouts().retry_deadline;
      state_.not_before = now_ + std::min(event.retry_after, longest);
    }
    if (event.outcome == kRedirect && state_.redirects++ < kMostRedirects) {
      return enter(Phase::kResending);
    }
    state_.sends += event.outcome == kUnreachable ? 0 : 1;
    const bool may_resend = !is_exhausted(spec_, state_);
    if (event.outcome == kStaleConnection && may_resend) {
      return enter(Phase::kResending);
    }
    state_.outcome = event.outcome == kRedirect          ? kWrongAddress
                     : event.outcome == kStaleConnection ? kUnavailable
                                                         : event.outcome;
    const bool may_renew = event.outcome == kUnauthorized && event.status != 407 && event.can_renew && may_resend;
    if (event.outcome == kDropped) {
      settle(may_resend ? Verdict::kDropped : Verdict::kExhausted);
    } else if (may_renew && state_.renewals < kMostRenewals) {
      enter(Phase::kRenewing);
    } else {
      // These credentials may be out of date as well, so even a 403 only says to log in.
      state_.status = may_renew ? 401 : state_.status;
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
    if (outcome == kSuccess) {
      return settle(Verdict::kAnswered);
    }
    count_failure();
    if (spec_.purpose == Purpose::kMetadata) {
      judge_metadata();
    } else if (outcome == kFinal || (!state_.is_spent && (is_plain_mistake() || asks_too_long_a_wait()))) {
      settle(Verdict::kFailed);
    } else if (outcome == kUnreachable) {
      retry();
    } else if (outcome == kBadRow && spec_.rows == 1) {
      settle(Verdict::kBlamed);
    } else if (is_exhausted(spec_, state_)) {
      settle(Verdict::kExhausted);
    } else {
      suspect();
    }
  }

  void operator()(event::EvidenceGathered /*event*/) {
    if (!weigh_evidence()) {
      // The request that has just passed may have used up a quota.
      enter(state_.outcome == kThrottled ? Phase::kBackingOff : Phase::kQueued);
    }
  }

  void operator()(event::NoEvidence /*event*/) {
    if ((evidence_.others.served_since && weigh_evidence()) || settle_without_evidence()) {
      return;
    }
    // A batch's halves are evidence about each other.
    const bool needs_halves = spec_.rows > 1 && !evidence_.endpoint_is_ejected && !evidence_.are_rows_left &&
                              state_.failures > (state_.outcome == kThrottled ? kMostThrottledWhole : 1);
    needs_halves ? settle(Verdict::kSplit) : retry();
  }

  void operator()(event::EndpointLost /*event*/) { enter(Phase::kQueued); }

  void operator()(event::Outage /*event*/) {
    start_deadline();
    give_up_if_overdue();
  }

  void operator()(event::HandedOver /*event*/) { settle(Verdict::kFailed); }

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

  void operator()(event::HostTurn /*event*/) {
    state_.started = state_.started.value_or(now_);
    state_.attempts += state_.phase == Phase::kResending ? 0 : 1;
    enter(Phase::kInFlight);
  }

  // While its host is being waited for, the host's health sets the limit.
  void operator()(event::HostJudged event) {
    const AttemptOutcome outcome = state_.outcome;
    if (outcome == kSuccess) {
      return settle(Verdict::kAnswered);
    }
    ++state_.failures;
    state_.failure_class = class_of(outcome, state_.status);
    const bool is_waiting = state_.failure_class == FailureClass::kWait;
    state_.lone_failures += is_waiting ? 0 : 1;
    const unsigned most = outcome == kTimeout ? kMostTimeoutsAtHost : kMostFailuresAtHost;
    const bool is_overdue = std::max(now_, state_.not_before) >= *state_.started + spec_.timeouts().retry_deadline;
    if (outcome == kFinal || (is_refusal(outcome) && state_.status != 500 && !event.is_renewing)) {
      settle(Verdict::kBlamed);
    } else if (is_exhausted(spec_, state_)) {
      settle(Verdict::kExhausted);
    } else if (event.is_down || is_overdue || state_.lone_failures >= most) {
      settle(Verdict::kUnexplained);
    } else {
      enter(Phase::kBackingOff);
    }
  }

  void operator()(event::HostLost event) { settle(event.is_final ? Verdict::kBlamed : Verdict::kUnexplained); }

 private:
  // A call that has failed may wait long behind earlier rows, and the service is not down while it serves them.
  void start_deadline() {
    const TimePoint started = state_.started.value_or(now_);
    // After a pause, only its own endpoint's successes tell that, and they say nothing about the metadata's path.
    const bool is_passed_by =
        state_.phase == Phase::kBackingOff && evidence_.others.served_since && spec_.purpose != Purpose::kMetadata;
    state_.started =
        state_.phase == Phase::kQueued || is_passed_by ? std::max(started, evidence_.last_success) : started;
    wait_for_room();
  }

  // Nor is it down while other calls, of this executor or another, take all its room.
  void wait_for_room() { state_.started = std::max(*state_.started, evidence_.room_taken_at); }

  [[nodiscard]] bool asks_too_long_a_wait() const { return state_.not_before > now_ + spec_.timeouts().retry_deadline; }

  // Where a failed task loses nothing, a wrong URL or credential is not waited out.
  [[nodiscard]] bool is_plain_mistake() const {
    return is_about_the_scorer(state_.outcome) && !evidence_.has_scored && !spec_.caller->keeps_bad_rows &&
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

  // Failures among those of many others were an outage's, once that has ended or shown itself.
  void forget_outage() {
    if (state_.failed_with_many && std::max(evidence_.last_success, evidence_.outage_at) > state_.failed_at) {
      state_.lone_failures = 0;
      state_.failing_since = kNever;
    }
  }

  void count_failure() {
    forget_outage();
    state_.failed_with_many = blame_.are_many();
    ++state_.failures;
    state_.failure_class = class_of(state_.outcome, state_.status);
    state_.faults += state_.failure_class == FailureClass::kFault ? 1 : 0;
    state_.waits += state_.failure_class == FailureClass::kWait ? 1 : 0;
    state_.failed_at = now_;
    const bool have_others_passed = evidence_.success_sent_at >= state_.singled_out_at;
    state_.times_singled_out += have_others_passed ? 1 : 0;
    state_.singled_out_at = have_others_passed ? now_ : std::min(state_.singled_out_at, now_);
    if (!blame_.speaks_for_outage()) {
      ++state_.lone_failures;
      state_.failing_since = std::min(state_.failing_since, now_);
    }
  }

  void suspect() {
    state_.has_failure_to_weigh = true;
    if (settle_without_evidence()) {
      return;
    }
    if (blame_.points_into_batch() && !evidence_.endpoint_is_ejected) {
      return settle(Verdict::kSplit);
    }
    if (spec_.rows > 1 && evidence_.was_only_hope && evidence_.endpoint_is_ejected) {
      return settle(Verdict::kSample);
    }
    is_worth_evidence() ? enter(Phase::kAwaitingEvidence) : retry();
  }

  // Most failures pass with one retry. Later ones too are now and then retried blindly, or a balancer with two pods
  // could give this call the broken one every time. A timeout has used up too much of the deadline for that.
  [[nodiscard]] bool is_worth_evidence() const {
    if (state_.outcome == kThrottled) {
      return state_.failures >= 4;
    }
    const bool may_be_final = spec_.rows == 1 && state_.failure_class == FailureClass::kRefusal && state_.attempts == 1;
    const bool is_blind = blame_.telling_attempts() % 4 == 1;
    return !is_blind || state_.outcome == kTimeout || may_be_final || blame_.points_into_batch();
  }

  // These two are true if that settles the call.
  bool weigh_evidence() {
    if (!std::exchange(state_.has_failure_to_weigh, false)) {
      return false;
    }
    const bool may_be_load = spec_.rows == 1 && evidence_.others.was_busier;
    state_.suspicion.add(evidence_.others, state_.failure_class, may_be_load);
    if (!evidence_.others.served_since) {
      return false;
    }
    // The service is not down, so the time so far is not held against it.
    state_.started = now_;
    state_.pause_step = state_.outcome == kThrottled && !evidence_.others.was_busier ? state_.pause_step : 0;
    if (blame_.is_proven()) {
      settle(spec_.rows > 1 ? Verdict::kSplit : Verdict::kBlamed);
    }
    return state_.phase == Phase::kSettled;
  }

  bool settle_without_evidence() {
    forget_outage();
    if (spec_.rows > 1 ? !blame_.has_refused_all() || state_.attempts == 0 : !blame_.has_had_lone_attempts()) {
      return false;
    }
    settle(blame_.points_at_scorer() ? Verdict::kFailed : spec_.rows > 1 ? Verdict::kSplit : Verdict::kUnexplained);
    return true;
  }

  void retry() {
    if (!give_up_if_overdue()) {
      const bool may_grow = blame_.speaks_for_outage() || state_.pause_step < kLongestPauseStep;
      state_.pause_step += may_grow ? 1 : 0;
      enter(Phase::kBackingOff);
    }
  }

  // A call whose endpoint has served others since it failed is not waiting for a service that is down.
  bool give_up_if_overdue() {
    wait_for_room();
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
    // The last rows of all take a timeout for each halving if they hang, and nothing can pass meanwhile.
    const bool hangs = state_.outcome == kTimeout && state_.times_singled_out > 0 && state_.attempts > 0 &&
                       spec_.caller->input == Input::kEnded &&
                       evidence_.last_success > now_ - (3 * spec_.timeouts().retry_deadline);
    if (hangs && spec_.rows > 1) {
      return settle(Verdict::kSplit);
    }
    state_.expired = deadline_of(spec_, state_, evidence_).kind;
    // A row that was singled out for something else may just be the first to time out in an outage.
    const bool is_own = (hangs && state_.split_after == kTimeout) || blame_.is_own_at_deadline(now_);
    settle(is_own ? Verdict::kUnexplained : Verdict::kFailed);
  }

  void settle(Verdict verdict) {
    state_.verdict = verdict == Verdict::kFailed && spec_.has_job ? Verdict::kUnexplained : verdict;
    enter(Phase::kSettled);
  }

  void enter(Phase phase) { state_.phase = phase; }

  const CallSpec& spec_;
  CallState& state_;
  const Evidence& evidence_;
  Blame blame_;
  TimePoint now_;
};

}  // namespace

CallState next_state(const CallSpec& spec, const CallState& state, const CallEvent& event, const Evidence& evidence,
                     TimePoint now) {
  CallState next = state;
  std::visit(Transition(spec, next, evidence, now), event);
  return next;
}

bool is_exhausted(const CallSpec& spec, const CallState& state) {
  const unsigned most = spec.caller->max_attempts;
  return state.is_spent || (most != 0 && state.sends >= most && spec.purpose != Purpose::kMetadata);
}

// A credential that has stopped working gets the shorter time too: enough to be renewed, too little to hide a mistake.
Deadline deadline_of(const CallSpec& spec, const CallState& state, const Evidence& evidence) {
  const Timeouts& timeouts = spec.timeouts();
  // A call that a full server turns away only waits its turn, for as long as the job advances.
  const bool is_waiting = class_of(state.outcome, state.status) == FailureClass::kWait && evidence.has_scored;
  const TimePoint last =
      std::max(*state.started, is_waiting ? evidence.last_success : kLongAgo) + timeouts.retry_deadline;
  const bool is_refused =
      evidence.has_scored && evidence.refused_since != kNever && (evidence.run.calls > 0 || !evidence.are_rows_left);
  if ((evidence.is_unreachable || is_refused) && timeouts.startup_timeout < timeouts.retry_deadline) {
    const TimePoint start = is_refused ? std::max(*state.started, evidence.refused_since) : *state.started;
    return {std::min(last, start + timeouts.startup_timeout), DeadlineKind::kStartupTimeout};
  }
  return {last, DeadlineKind::kRetryDeadline};
}

}  // namespace sluice
