#include "dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "blame.hpp"
#include "outcome.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackoff = 25ms;
constexpr Duration kLongestBackoff = 5s;
// While every request fails, each check doubles how far a stream reads ahead, to get past a run of bad rows.
constexpr unsigned kMostDoublings = 13;
// An ejected endpoint is checked with a row that has failed, if a task brings no other for this long.
constexpr Duration kLongestWaitForRows = 5s;
// Under a low rate, a check of an ejected endpoint is due at every turn, and must leave turns to those that work.
constexpr unsigned kTurnsBetweenChecks = 7;

bool is_on_first_attempt(const Call& call) { return call.state().attempts == 1 && call.spec.rows > 0; }

void end_check(const Attempt& attempt) { attempt.endpoint->is_being_checked &= !attempt.is_health_check; }

// A temporary redirect may be for one request alone, so only one that adds or drops a final slash is remembered.
bool holds_for_all(const Attempt& redirected) {
  const auto bare = [](std::string target) {
    const std::size_t end = std::min(target.find('?'), target.size());
    return target[end - 1] == '/' ? target.erase(end - 1, 1) : target;
  };
  return redirected.request->target == RelativeTarget{} &&
         (bare(redirected.redirect) == bare(std::string(redirected.url_target)) ||
          (redirected.reply.status == 308 && redirected.moved_target.empty()));
}

}  // namespace

Dispatcher::Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::size_t most_concurrency,
                       std::uint32_t seed)
    : fleet_(std::move(urls), ~seed), flow_(most_concurrency, fleet_.urls()), budget_(budget), random_(seed) {
  last_cause_ = {{FailureKind::kConnection, "has a host name whose lookup has not ended"}, {}, {}};
}

void Dispatcher::notify(CallPtr call, const CallEvent& event, TimePoint now) {
  call->apply(event, evidence_for(*call, now), now);
  add(std::move(call), now);
}

void Dispatcher::add(CallPtr call, TimePoint now) {
  const CallState& state = call->state();
  next_deadline_ = kLongAgo;
  switch (state.phase) {
    case Phase::kQueued:
      return queue_.push(std::move(call));
    case Phase::kBackingOff: {
      const Duration pause = backoff(state.pause_step, kFirstBackoff, kLongestBackoff, random_);
      const TimePoint not_before = std::min(std::max(now + pause, state.not_before), deadline_for(*call, now));
      return queue_.push_retry(std::move(call), not_before);
    }
    case Phase::kRenewing:
      call->attempt.refusal = call->attempt.credentials->report_refusal(call->attempt.credentials_version);
      call->attempt.endpoint->is_being_checked |= call->attempt.is_health_check;
      return renewing_.push_back(std::move(call));
    case Phase::kResending:
      return resending_.push_front(std::move(call));
    case Phase::kEnded:
      learn_from(*call, now);
      return notify(std::move(call), event::EndpointJudged{}, now);
    case Phase::kAwaitingEvidence:
      return awaiting_evidence_.push_back(std::move(call));
    case Phase::kSettled:
      if (state.verdict == Verdict::kFailed) {
        Cause cause = call->cause ? *call->cause : last_cause_;
        cause.failures_of_others = fleet_.failures_since_success();
        call->cause = std::make_shared<Cause>(std::move(cause));
      }
      return settled_.push_back(std::move(call));
    case Phase::kInFlight:
      throw std::logic_error("a call in flight cannot wait");
  }
}

CallPtr Dispatcher::next(bool ignores_slots, TimePoint now) {
  if (!flow_.admits(ignores_slots ? 0 : slots(), now)) {
    return nullptr;
  }
  CallPtr call = next_resend(now);
  call = call ? std::move(call) : next_witness(now);
  return call ? std::move(call) : next_queued(now);
}

CallPtr Dispatcher::next_resend(TimePoint now) {
  while (!resending_.empty()) {
    CallPtr call = std::move(resending_.front());
    resending_.pop_front();
    std::shared_ptr<Endpoint> endpoint = call->attempt.endpoint;
    const bool is_health_check = call->attempt.is_health_check;
    if (is_health_check || endpoint->usable(now)) {
      return start_turn(std::move(call), std::move(endpoint), is_health_check, now);
    }
    notify(std::move(call), event::EndpointLost{}, now);
  }
  return nullptr;
}

// Evidence has to come from the endpoint at which a call failed, and balancing might send it nothing.
CallPtr Dispatcher::next_witness(TimePoint now) {
  if (fleet_.size() == 1 || queue_.untried() == 0) {
    return nullptr;
  }
  for (const CallPtr& call : awaiting_evidence_) {
    const std::shared_ptr<Endpoint>& endpoint = call->attempt.endpoint;
    if (endpoint->usable(now) && endpoint->untried_in_flight == 0) {
      return start_turn(queue_.pop_untried(), endpoint, false, now);
    }
  }
  return nullptr;
}

CallPtr Dispatcher::next_queued(TimePoint now) {
  while (queue_.size() > 0) {
    const bool any_usable = fleet_.any_usable(now);
    std::shared_ptr<Endpoint> ejected = any_usable && turns_before_check_ > 0 ? nullptr : fleet_.due_for_check(now);
    const bool is_check = ejected && (!any_usable || queue_.peek()->spec.caller->has_scored());
    CallPtr call = is_check ? queue_.pop_sample(random_) : nullptr;
    call = !call && (is_check || any_usable) ? queue_.pop(budget_, now) : std::move(call);
    if (!call) {
      break;
    }
    if (CallPtr started = start_turn(std::move(call), is_check ? std::move(ejected) : nullptr, is_check, now)) {
      return started;
    }
  }
  return nullptr;
}

// Without an endpoint, it chooses one. Null if the call is settled instead.
CallPtr Dispatcher::start_turn(CallPtr call, std::shared_ptr<Endpoint> endpoint, bool is_health_check, TimePoint now) {
  if (call->apply(event::Turn{}, evidence_for(*call, now), now) != Phase::kInFlight) {
    add(std::move(call), now);
    return nullptr;
  }
  endpoint = endpoint ? std::move(endpoint) : fleet_.choose(call->attempt.endpoint.get(), now);
  return start_attempt(std::move(call), std::move(endpoint), is_health_check, now);
}

CallPtr Dispatcher::start_attempt(CallPtr call, std::shared_ptr<Endpoint> endpoint, bool is_health_check,
                                  TimePoint now) {
  const Timeouts& timeouts = call->spec.timeouts();
  Attempt& attempt = call->attempt;
  // A first attempt is still blank, and most calls have no other.
  if (attempt.request != nullptr) {
    const Attempt last = std::exchange(attempt, {});
    // The other idle connections may be as stale.
    attempt.needs_new_connection = last.was_stale;
    if (!last.redirect.empty() && last.endpoint == endpoint) {
      attempt.moved_target = last.redirect;
      endpoint->moved_target = holds_for_all(last) ? last.redirect : endpoint->moved_target;
    }
  }
  attempt.address = &endpoint->address;
  attempt.request = call->spec.request;
  if (attempt.moved_target.empty() && !endpoint->moved_target.empty() && attempt.request->target == RelativeTarget{}) {
    attempt.moved_target = endpoint->moved_target;
  }
  attempt.is_repeat = call->state().attempts > 1 || call->state().renewals > 0;
  attempt.is_health_check = is_health_check;
  attempt.sent_at = now;
  attempt.times_out_at =
      std::min(now + timeouts.request_timeout,
               deadline_of(call->spec, call->state(), {.has_scored = true, .last_success = fleet_.last_success()}).at);
  attempt.witnesses_before = endpoint->witnesses;
  attempt.is_witness = is_witness(*call);
  attempt.place = ++endpoint->attempts;
  endpoint->set_refused(attempt.place, false);
  if (is_on_first_attempt(*call)) {
    ++endpoint->untried_in_flight;
    ++untried_in_flight_;
  }
  endpoint->is_being_checked |= is_health_check;
  if (endpoint->ejected()) {
    turns_before_check_ = kTurnsBetweenChecks;
  } else if (turns_before_check_ > 0) {
    --turns_before_check_;
  }
  attempt.load = endpoint->in_flight++;
  attempt.endpoint = std::move(endpoint);
  flow_.on_send(*call, ++in_flight_);
  return call;
}

void Dispatcher::end_attempt(const Call& call) {
  --in_flight_;
  flow_.on_end(call);
  --call.attempt.endpoint->in_flight;
  if (is_on_first_attempt(call)) {
    --call.attempt.endpoint->untried_in_flight;
    --untried_in_flight_;
  }
  end_check(call.attempt);
}

void Dispatcher::abandon(CallPtr call) {
  end_attempt(*call);
  // It may have been, so it cannot vouch for its neighbours.
  call->attempt.endpoint->set_refused(call->attempt.place, true);
}

void Dispatcher::finish(CallPtr call, TimePoint now) {
  end_attempt(*call);
  call->attempt.ended_at = now;
  const event::AttemptEnded ended = end_of(call->attempt, *call->spec.caller, fleet_.last_success());
  call->attempt.endpoint->set_refused(call->attempt.place,
                                      class_of(ended.outcome, ended.status) == FailureClass::kRefusal);
  if (ended.outcome == AttemptOutcome::kDropped) {
    call->cause = std::make_shared<Cause>(cause_of(call->attempt, 0));
  }
  notify(std::move(call), ended, now);
}

void Dispatcher::learn_from(Call& call, TimePoint now) {
  const bool is_success = call.state().outcome == AttemptOutcome::kSuccess;
  if (is_success) {
    budget_.earn();
    most_rows_passed_ = std::max(most_rows_passed_, call.spec.rows);
    if (std::exchange(has_had_outage_, false)) {
      queue_.sift([&](const CallPtr& waiting) { waiting->apply(event::Recovery{}, {}, now); });
    }
  } else {
    call.cause = std::make_shared<Cause>(cause_of(call.attempt, call.state().status));
    stall_.on_failure(call.cause->failure.message, now);
  }
  flow_.learn_from(call, in_flight_, now);
  if (call.spec.purpose != Purpose::kMetadata) {
    note_evidence(call, now);
  }
  fleet_.learn_from(call, !is_success && Blame(call.spec, call.state(), evidence_for(call, now)).has_refused_all(),
                    now);
  if (!is_success && !call.attempt.endpoint->usable(now)) {
    note(*call.cause, now);
    if (call.attempt.credentials != nullptr) {
      // Other streams may be told of it, and they do not know this one's secrets.
      last_cause_.server_text.clear();
    }
  }
}

void Dispatcher::note_evidence(const Call& ended, TimePoint now) {
  CallState state = ended.state();
  Caller& caller = *ended.spec.caller;
  if (state.outcome == AttemptOutcome::kSuccess) {
    caller.note_success();
    refusals_by_chance_.on_success(state.failure_class == FailureClass::kRefusal);
    faults_by_chance_.on_success(state.failure_class == FailureClass::kFault);
    success_sent_at_ = std::max(success_sent_at_, ended.attempt.sent_at);
    run_ = {};
    return;
  }
  state.failure_class = class_of(state.outcome, state.status);
  if (Blame(ended.spec, state, {}).speaks_for_outage()) {
    outage_at_ = now;
    run_ = {};
    return;
  }
  run_.add(state.attempts == 1, ended.attempt.sent_at, caller.timeouts().startup_timeout, now);
  const std::size_t ahead = std::size_t{1} << std::min(ended.attempt.endpoint->ejections, kMostDoublings);
  if (ended.attempt.is_health_check && !fleet_.any_usable(now) && ahead > queue_.untried()) {
    caller.ask_for_batches(ahead - queue_.untried());
  }
}

void Dispatcher::resume(TimePoint now) {
  resume_renewed(now);
  review_evidence(now);
}

void Dispatcher::review_evidence(TimePoint now) {
  next_review_ = kNever;
  for (CallPtr& call : awaiting_evidence_) {
    const Attempt& failed = call->attempt;
    const Evidence evidence = evidence_for(*call, now);
    const Blame blame(call->spec, call->state(), evidence);
    const std::uint64_t wanted = blame.successes_wanted();
    const std::uint64_t served = std::min(evidence.others.served, wanted - (evidence.others.served_since ? 0 : 1));
    if (served == wanted) {
      notify(std::move(call), event::EvidenceGathered{}, now);
      continue;
    }
    const bool is_starved =
        evidence.endpoint_is_ejected && queue_.untried() == 0 && now > failed.ended_at + kLongestWaitForRows;
    const bool is_alone = !evidence.are_rows_left || is_starved || blame.has_refused_all();
    const TimePoint due = !failed.endpoint->usable(now) && fleet_.any_usable(now) ? now
                          : is_alone ? std::min(blame.next_lone_attempt(), deadline_for(*call, now))
                                     : kNever;
    if (due <= now) {
      notify(std::move(call), event::NoEvidence{}, now);
      continue;
    }
    next_review_ = std::min(next_review_, due);
    if (const std::size_t coming = queue_.untried() + failed.endpoint->untried_in_flight; served + coming < wanted) {
      call->spec.caller->ask_for_batches(wanted - served - coming);
    }
  }
  std::erase(awaiting_evidence_, nullptr);
}

void Dispatcher::resume_renewed(TimePoint now) {
  for (CallPtr& call : renewing_) {
    const Credentials::Check check = call->attempt.credentials->check(call->attempt.refusal);
    if (check != Credentials::Check::kPending || now >= call->attempt.times_out_at) {
      end_check(call->attempt);
      notify(std::move(call),
             event::CredentialsChecked{check == Credentials::Check::kRenewed, check == Credentials::Check::kPending},
             now);
    }
  }
  std::erase(renewing_, nullptr);
}

Evidence Dispatcher::evidence_for(const Call& call, TimePoint now) const {
  const Caller& caller = *call.spec.caller;
  const bool was_refused = class_of(call.state().outcome, call.state().status) == FailureClass::kRefusal;
  Evidence evidence{.has_scored = caller.has_scored(),
                    .has_query_scored = caller.has_query_scored(),
                    .are_rows_left = queue_.untried() + untried_in_flight_ > 0 || caller.input == Input::kOpen,
                    .open_calls = calls(),
                    .endpoints = static_cast<unsigned>(fleet_.size()),
                    .is_unreachable = fleet_.is_unreachable(),
                    .refused_since = fleet_.refused_since(),
                    .last_success = fleet_.last_success(),
                    .outage_at = outage_at_,
                    .is_largest = call.spec.rows > most_rows_passed_,
                    .success_sent_at = success_sent_at_,
                    .flakiness = (was_refused ? refusals_by_chance_ : faults_by_chance_).rate(),
                    .run = run_};
  if (const Endpoint* endpoint = call.attempt.endpoint.get()) {
    evidence.endpoint_is_ejected = endpoint->ejected();
    evidence.was_only_hope = call.attempt.is_health_check && !fleet_.any_usable(now);
    evidence.was_refused_alone = endpoint->has_refused_alone(call.attempt);
    evidence.others = endpoint->witnesses_of(call.attempt);
  }
  return evidence;
}

TimePoint Dispatcher::deadline_for(const Call& call, TimePoint now) const {
  return deadline_of(call.spec, call.state(), evidence_for(call, now)).at;
}

void Dispatcher::withdraw(const Caller& caller) {
  const auto is_theirs = [&](const CallPtr& call) { return call->spec.caller.get() == &caller; };
  queue_.remove(caller);
  std::erase_if(resending_, is_theirs);
  std::erase_if(awaiting_evidence_, is_theirs);
  for (const CallPtr& call : renewing_) {
    if (is_theirs(call)) {
      end_check(call->attempt);
    }
  }
  std::erase_if(renewing_, is_theirs);
}

void Dispatcher::postpone_deadlines(Duration time, TimePoint now) {
  const auto postpone = [&](const CallPtr& call) { call->apply(event::Postponed{time}, {}, now); };
  queue_.sift(postpone);
  std::ranges::for_each(resending_, postpone);
  std::ranges::for_each(awaiting_evidence_, postpone);
}

void Dispatcher::note(Cause cause, TimePoint now) {
  stall_.on_failure(cause.failure.message, now);
  last_cause_ = std::move(cause);
}

TimePoint Dispatcher::expire(TimePoint now) {
  if (calls() == in_flight_) {
    return kNever;
  }
  TimePoint wake =
      std::min({fleet_.next_change(now), queue_.next_retry(budget_, now), flow_.next_admission(now), next_review_});
  for (const CallPtr& call : renewing_) {
    wake = std::min(wake, call->attempt.times_out_at);
  }
  if (fleet_.any_usable(now)) {
    return wake;
  }
  // Thousands may wait, so they are gone through only when something has changed.
  if (now >= next_deadline_) {
    has_had_outage_ = true;
    TimePoint next = kNever;
    const auto check_deadline = [&](CallPtr& call) {
      if (call->apply(event::Outage{}, evidence_for(*call, now), now) == Phase::kSettled) {
        add(std::move(call), now);
      } else {
        next = std::min(next, deadline_for(*call, now));
      }
    };
    std::ranges::for_each(awaiting_evidence_, check_deadline);
    std::erase(awaiting_evidence_, nullptr);
    queue_.sift(check_deadline);
    next_deadline_ = next;
  }
  return std::min(wake, next_deadline_);
}

}  // namespace sluice
