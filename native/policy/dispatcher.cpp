#include "dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "outcome.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackoff = 25ms;
constexpr Duration kLongestBackoff = 5s;

}  // namespace

Dispatcher::Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::uint32_t seed)
    : fleet_(std::move(urls), ~seed), budget_(budget), random_(seed) {
  note({{FailureKind::kConnection, "has a host name whose lookup has not ended"}, {}, {}});
}

void Dispatcher::notify(CallPtr call, const CallEvent& event, TimePoint now) {
  call->apply(event, evidence_for(*call, now), now);
  add(std::move(call), now);
}

void Dispatcher::add(CallPtr call, TimePoint now) {
  const CallState& state = call->state();
  switch (state.phase) {
    case Phase::kQueued:
      return queue_.push(std::move(call));
    case Phase::kBackingOff: {
      const Duration pause = backoff(state.attempts, kFirstBackoff, kLongestBackoff, random_);
      const TimePoint not_before = std::min(now + pause, deadline_for(*call, now));
      return queue_.push_retry(std::move(call), not_before);
    }
    case Phase::kRenewing:
      call->attempt.refusal = call->attempt.credentials->report_refusal(call->attempt.credentials_version);
      return renewing_.push_back(std::move(call));
    case Phase::kResending:
      return pinned_.push_front(std::move(call));
    case Phase::kConfirming:
      // One row's confirmations follow one another, to meet each pod behind a round robin.
      return state.confirmations > 0 ? pinned_.push_front(std::move(call)) : pinned_.push_back(std::move(call));
    case Phase::kEnded:
      learn_from(*call, now);
      return notify(std::move(call), event::EndpointJudged{}, now);
    case Phase::kAwaitingProbe:
      return awaiting_probe_.push_back(std::move(call));
    case Phase::kSettled:
      if (call->spec.purpose == Purpose::kProbe) {
        return report_probe(*call, now);
      }
      if (state.verdict == Verdict::kFailed && !call->cause) {
        last_cause_.failures_of_others = fleet_.failures_since_success();
        call->cause = std::make_shared<Cause>(last_cause_);
      }
      return settled_.push_back(std::move(call));
    case Phase::kInFlight:
      throw std::logic_error("a call in flight cannot wait");
  }
}

CallPtr Dispatcher::next(TimePoint now) {
  if (!tuner_.admits(slots(), now)) {
    return nullptr;
  }
  CallPtr call = next_pinned(now);
  call = call ? std::move(call) : next_probe(now);
  return call ? std::move(call) : next_queued(now);
}

CallPtr Dispatcher::next_pinned(TimePoint now) {
  while (!pinned_.empty()) {
    CallPtr call = std::move(pinned_.front());
    pinned_.pop_front();
    std::shared_ptr<Endpoint> endpoint = call->attempt.endpoint;
    const bool is_health_check = call->state().phase == Phase::kResending && call->attempt.is_health_check;
    if (is_health_check || endpoint->usable(now)) {
      call->apply(event::Turn{}, evidence_for(*call, now), now);
      return start_attempt(std::move(call), std::move(endpoint), is_health_check, now);
    }
    notify(std::move(call), event::EndpointLost{}, now);
  }
  return nullptr;
}

CallPtr Dispatcher::next_probe(TimePoint now) {
  for (CallPtr& call : awaiting_probe_) {
    if (call->attempt.endpoint->resumes_at > now) {
      notify(std::move(call), event::EndpointLost{}, now);
    }
  }
  std::erase(awaiting_probe_, nullptr);
  for (const CallPtr& call : awaiting_probe_) {
    if (!call->attempt.endpoint->is_being_checked) {
      return start_probe(*call, call->attempt.endpoint, now);
    }
  }
  return nullptr;
}

CallPtr Dispatcher::next_queued(TimePoint now) {
  while (queue_.size() > 0) {
    const bool any_usable = fleet_.any_usable(now);
    std::shared_ptr<Endpoint> ejected = fleet_.due_for_check(now);
    // While others work, no batch is staked on a doubtful endpoint.
    if (ejected && any_usable && queue_.peek()->spec.caller->has_known_good()) {
      return start_probe(*queue_.peek(), std::move(ejected), now);
    }
    CallPtr call = ejected || any_usable ? queue_.pop(budget_, now) : nullptr;
    if (!call) {
      break;
    }
    if (call->apply(event::Turn{}, evidence_for(*call, now), now) == Phase::kInFlight) {
      auto endpoint = any_usable ? fleet_.choose(call->attempt.endpoint.get(), now) : std::move(ejected);
      return start_attempt(std::move(call), std::move(endpoint), !any_usable, now);
    }
    add(std::move(call), now);
  }
  return nullptr;
}

CallPtr Dispatcher::start_probe(const Call& on_behalf_of, std::shared_ptr<Endpoint> endpoint, TimePoint now) {
  const std::shared_ptr<Caller>& caller = on_behalf_of.spec.caller;
  auto probe = std::make_unique<Call>(
      CallSpec{.caller = caller, .purpose = Purpose::kProbe, .request = caller->known_good(), .rows = 1});
  probe->apply(event::Turn{}, {}, now);
  return start_attempt(std::move(probe), std::move(endpoint), true, now);
}

CallPtr Dispatcher::start_attempt(CallPtr call, std::shared_ptr<Endpoint> endpoint, bool is_health_check,
                                  TimePoint now) {
  const Timeouts& timeouts = call->spec.timeouts();
  const Attempt last = std::exchange(call->attempt, {});
  Attempt& attempt = call->attempt;
  attempt.address = &endpoint->address;
  attempt.request = call->spec.request;
  // The other idle connections may be as stale.
  attempt.needs_new_connection = last.was_stale;
  attempt.is_repeat = last.endpoint != nullptr || call->state().attempts > 1;
  attempt.is_health_check = is_health_check;
  attempt.sent_at = now;
  attempt.times_out_at = now + timeouts.request_timeout;
  if (call->state().confirmations == 0) {
    attempt.times_out_at = std::min(attempt.times_out_at, *call->state().started + timeouts.retry_deadline);
  }
  endpoint->is_being_checked |= is_health_check;
  ++endpoint->in_flight;
  attempt.endpoint = std::move(endpoint);
  tuner_.on_send(*call, ++in_flight_);
  return call;
}

void Dispatcher::end_attempt(const Call& call) {
  --in_flight_;
  tuner_.on_end(call);
  --call.attempt.endpoint->in_flight;
  call.attempt.endpoint->is_being_checked &= !call.attempt.is_health_check;
}

void Dispatcher::abandon(CallPtr call) { end_attempt(*call); }

void Dispatcher::finish(CallPtr call, TimePoint now) {
  end_attempt(*call);
  call->attempt.ended_at = now;
  const event::AttemptEnded ended = end_of(*call);
  notify(std::move(call), ended, now);
}

void Dispatcher::learn_from(Call& call, TimePoint now) {
  const bool is_success = call.state().outcome == AttemptOutcome::kSuccess;
  if (is_success) {
    budget_.earn();
    if (std::exchange(has_had_outage_, false)) {
      queue_.sift([&](const CallPtr& waiting) { waiting->apply(event::Recovery{}, {}, now); });
    }
  } else {
    call.cause = std::make_shared<Cause>(cause_of(call.attempt));
  }
  tuner_.learn_from(call, in_flight_, now);
  fleet_.learn_from(call, now);
  if (!is_success && !call.attempt.endpoint->usable(now)) {
    note(*call.cause);
    if (call.attempt.credentials != nullptr) {
      // Other streams may be told of it, and they do not know this one's secrets.
      last_cause_.server_text.clear();
    }
  }
}

void Dispatcher::report_probe(const Call& probe, TimePoint now) {
  const event::ProbeEnded ended{probe.state().outcome == AttemptOutcome::kSuccess};
  for (CallPtr& call : awaiting_probe_) {
    // A probe that left before the rejection came may have just missed the start of an outage.
    if (call->attempt.endpoint == probe.attempt.endpoint && call->attempt.ended_at <= probe.attempt.sent_at) {
      notify(std::move(call), ended, now);
    }
  }
  std::erase(awaiting_probe_, nullptr);
}

void Dispatcher::resume_renewed(TimePoint now) {
  for (CallPtr& call : renewing_) {
    const Credentials::Check check = call->attempt.credentials->check(call->attempt.refusal);
    if (check != Credentials::Check::kPending || now >= call->attempt.times_out_at) {
      notify(std::move(call), event::CredentialsChecked{check == Credentials::Check::kRenewed}, now);
    }
  }
  std::erase(renewing_, nullptr);
}

Evidence Dispatcher::evidence_for(const Call& call, TimePoint now) const {
  Evidence evidence{.has_known_good = call.spec.caller->has_known_good(), .is_unreachable = fleet_.is_unreachable()};
  if (const Endpoint* endpoint = call.attempt.endpoint.get()) {
    evidence.endpoint_is_ejected = endpoint->ejected();
    evidence.endpoint_is_doubtful = endpoint->is_doubtful();
    evidence.endpoint_is_flaky = endpoint->is_flaky(now);
  }
  return evidence;
}

TimePoint Dispatcher::deadline_for(const Call& call, TimePoint now) const {
  return deadline_of(call.spec, call.state(), evidence_for(call, now)).at;
}

void Dispatcher::withdraw(const Caller& caller) {
  const auto is_theirs = [&](const CallPtr& call) { return call->spec.caller.get() == &caller; };
  queue_.remove(caller);
  std::erase_if(pinned_, is_theirs);
  std::erase_if(awaiting_probe_, is_theirs);
  std::erase_if(renewing_, is_theirs);
}

void Dispatcher::postpone_deadlines(Duration time, TimePoint now) {
  const auto postpone = [&](const CallPtr& call) { call->apply(event::Postponed{time}, {}, now); };
  queue_.sift(postpone);
  std::ranges::for_each(pinned_, postpone);
  std::ranges::for_each(awaiting_probe_, postpone);
}

void Dispatcher::note(Cause cause) { last_cause_ = std::move(cause); }

TimePoint Dispatcher::expire(TimePoint now) {
  if (calls() == in_flight_) {
    return kNever;
  }
  TimePoint wake = std::min({fleet_.next_change(now), queue_.next_retry(budget_, now), tuner_.next_admission(now)});
  for (const CallPtr& call : renewing_) {
    wake = std::min(wake, call->attempt.times_out_at);
  }
  if (!fleet_.any_usable(now)) {
    has_had_outage_ = true;
    queue_.sift([&](CallPtr& call) {
      if (call->apply(event::Outage{}, evidence_for(*call, now), now) == Phase::kSettled) {
        add(std::move(call), now);
      } else {
        wake = std::min(wake, deadline_for(*call, now));
      }
    });
  }
  return wake;
}

}  // namespace sluice
