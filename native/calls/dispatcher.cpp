#include "dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "attempt_end.hpp"
#include "blame.hpp"
#include "load.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackoff = 25ms;
constexpr Duration kLongestBackoff = 5s;
// While every request fails, each check doubles how far a stream reads ahead, to get past a run of bad rows.
constexpr unsigned kMostDoublings = 13;
// An ejected endpoint is checked with a row that has failed, if a task brings no other for this long.
constexpr Duration kLongestWaitForRows = 5s;
// It bounds the jobs that a server is given beyond its slots.
constexpr std::size_t kMostReplaced = 1000;

// A call that has not failed needs none, and most never do.
constexpr Evidence kNoEvidence;

// New rows take its slot while it waits for its time. Not so for the halves of a batch, since they would be too large.
bool is_replaced(const Call& delayed) { return delayed.spec.has_job || delayed.state().attempts > 0; }

void set_being_checked(const EndpointUse& use, bool is_checked) {
  use.endpoint->is_being_checked = use.is_health_check ? is_checked : use.endpoint->is_being_checked;
}

// A temporary redirect may be for one request alone, so only one that adds or drops a final slash is remembered.
bool holds_for_all(const Attempt& redirected) {
  const auto bare = [](std::string target) {
    const std::size_t end = std::min(target.find('?'), target.size());
    return target[end - 1] == '/' ? target.erase(end - 1, 1) : target;
  };
  const Exchange& exchange = redirected.exchange;
  return exchange.request->target.is_the_url() &&
         (bare(redirected.judgement.redirect) == bare(std::string(exchange.url_target)) ||
          (exchange.reply.status == 308 && exchange.moved_target.empty()));
}

// Only a redirect and a stale connection matter to the next attempt.
void clear_for_next(Attempt& attempt, Endpoint& next) {
  const bool was_stale = attempt.exchange.was_stale;
  std::string redirect = attempt.use.endpoint.get() == &next ? attempt.judgement.redirect : "";
  if (!redirect.empty() && holds_for_all(attempt)) {
    next.moved_target = redirect;
  }
  attempt.clear();
  // The other idle connections may be as stale.
  attempt.exchange.needs_new_connection = was_stale;
  attempt.exchange.moved_target = std::move(redirect);
}

}  // namespace

Dispatcher::Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::size_t most_concurrency,
                       std::uint32_t seed)
    : fleet_(std::move(urls), ~seed), flow_(most_concurrency, fleet_.urls()), budget_(budget), random_(seed) {
  last_cause_ = {{FailureKind::kConnection, "has a host name whose lookup has not ended"}, {}, {}};
}

std::size_t Dispatcher::busy_calls(TimePoint now) const {
  const bool can_others_go = queue_.retries() > 0 && do_retries_wait_ && fleet_.any_usable(now);
  return calls() - std::min(replaced_, kMostReplaced) - (can_others_go ? queue_.retries() : 0);
}

void Dispatcher::notify(CallPtr call, const CallEvent& event, TimePoint now) {
  const bool has_failed = call->state().failures > 0 || call->attempt.judgement.outcome != AttemptOutcome::kSuccess;
  has_failed ? call->apply(event, evidence_for(*call, now), now) : call->apply(event, kNoEvidence, now);
  add(std::move(call), now);
}

void Dispatcher::add(CallPtr call, TimePoint now) {
  const CallState& state = call->state();
  next_deadline_ = kLongAgo;
  switch (state.phase) {
    case Phase::kQueued:
      replaced_ += state.not_before > now && is_replaced(*call) ? 1 : 0;
      return state.not_before > now ? void(delayed_.emplace(state.not_before, std::move(call)))
                                    : queue_.push(std::move(call));
    case Phase::kBackingOff: {
      const Duration pause = backoff(state.pause_step, kFirstBackoff, kLongestBackoff, random_);
      const TimePoint not_before = std::min(std::max(now + pause, state.not_before), deadline_for(*call, now));
      return queue_.push_retry(std::move(call), not_before);
    }
    case Phase::kRenewing:
      call->attempt.refusal =
          call->attempt.exchange.credentials->report_refusal(call->attempt.exchange.credentials_version);
      set_being_checked(call->attempt.use, true);
      return renewing_.push_back(std::move(call));
    case Phase::kResending:
      return resending_.push_front(std::move(call));
    case Phase::kEnded:
      learn_from(*call, now);
      return notify(std::move(call), event::EndpointJudged{}, now);
    case Phase::kAwaitingEvidence:
      return awaiting_evidence_.push_back(std::move(call));
    case Phase::kSettled:
      if (state.verdict == Verdict::kFailed || (state.verdict == Verdict::kUnexplained && !call->cause)) {
        Cause cause = call->cause ? *call->cause : last_cause_;
        cause.failures_of_others = fleet_.failures_since_success();
        call->cause = std::make_shared<Cause>(std::move(cause));
      }
      // Only this thread touches an endpoint, even to let go of it.
      call->attempt.use.endpoint.reset();
      call->attempt.exchange.address = nullptr;
      return settled_.push_back(std::move(call));
    case Phase::kInFlight:
      throw std::logic_error("a call in flight cannot wait");
  }
}

CallPtr Dispatcher::next(bool ignores_slots, TimePoint now) {
  if (flow_.ready_at(ignores_slots ? 0 : slots()) > now) {
    return nullptr;
  }
  CallPtr call = next_resend(now);
  call = call ? std::move(call) : next_for_evidence(now);
  return call ? std::move(call) : next_queued(now);
}

CallPtr Dispatcher::next_resend(TimePoint now) {
  while (!resending_.empty()) {
    CallPtr call = std::move(resending_.front());
    resending_.pop_front();
    std::shared_ptr<Endpoint> endpoint = call->attempt.use.endpoint;
    const bool is_health_check = call->attempt.use.is_health_check;
    if (is_health_check || endpoint->usable(now)) {
      return start_turn(std::move(call), std::move(endpoint), is_health_check, now);
    }
    notify(std::move(call), event::EndpointLost{}, now);
  }
  return nullptr;
}

// Evidence has to come from the endpoint at which a call failed, and balancing might send it nothing.
CallPtr Dispatcher::next_for_evidence(TimePoint now) {
  if (fleet_.size() == 1 || queue_.untried() == 0) {
    return nullptr;
  }
  for (const CallPtr& call : awaiting_evidence_) {
    const std::shared_ptr<Endpoint>& endpoint = call->attempt.use.endpoint;
    if (endpoint->usable(now) && endpoint->untried_in_flight == 0) {
      return start_turn(queue_.pop_untried(), endpoint, false, now);
    }
  }
  return nullptr;
}

CallPtr Dispatcher::next_queued(TimePoint now) {
  while (queue_.size() > 0) {
    const bool any_usable = fleet_.any_usable(now);
    std::shared_ptr<Endpoint> ejected = fleet_.due_for_check(now);
    const bool is_check = ejected && (!any_usable || queue_.peek()->spec.caller->has_scored());
    // The rows that were refused may be the cause.
    const bool is_probe = any_usable && flow_.is_shut_out() && random_() % 2 == 0;
    CallPtr call = is_check || is_probe ? queue_.pop_sample(random_) : nullptr;
    call = !call && (is_check || any_usable) ? queue_.pop(budget_, now) : std::move(call);
    if (!call) {
      break;
    }
    const bool checks = is_check && call->spec.url.value_or(ejected->address.url) == ejected->address.url;
    if (CallPtr started = start_turn(std::move(call), checks ? std::move(ejected) : nullptr, checks, now)) {
      return started;
    }
  }
  return nullptr;
}

// Without an endpoint, it chooses one. Null if the call is settled instead.
CallPtr Dispatcher::start_turn(CallPtr call, std::shared_ptr<Endpoint> endpoint, bool is_health_check, TimePoint now) {
  const Phase phase = call->state().failures > 0 ? call->apply(event::Turn{}, evidence_for(*call, now), now)
                                                 : call->apply(event::Turn{}, kNoEvidence, now);
  if (phase != Phase::kInFlight) {
    add(std::move(call), now);
    return nullptr;
  }
  endpoint = endpoint ? std::move(endpoint) : fleet_.choose(call->attempt.use.endpoint.get(), call->spec.url, now);
  start_attempt(*call, std::move(endpoint), is_health_check, now);
  return call;
}

void Dispatcher::start_attempt(Call& call, std::shared_ptr<Endpoint> endpoint, bool is_health_check, TimePoint now) {
  const CallSpec& spec = call.spec;
  Attempt& attempt = call.attempt;
  Exchange& exchange = attempt.exchange;
  // A first attempt is still blank.
  if (exchange.request != nullptr) {
    clear_for_next(attempt, *endpoint);
  }
  exchange.address = &endpoint->address;
  exchange.request = &call.request;
  attempt.url = endpoint->address.url;
  if (!endpoint->moved_target.empty() && exchange.moved_target.empty() && call.request.target.is_the_url()) {
    exchange.moved_target = endpoint->moved_target;
  }
  const Deadline deadline =
      deadline_of(spec, call.state(), {.has_scored = true, .last_success = fleet_.last_success()});
  attempt.times_out_at = std::min(now + spec.timeouts().request_timeout, deadline.at);
  const bool is_batch = spec.purpose == Purpose::kBatch;
  attempt.sent = {now, spec.rows, spec.tuned_rows, spec.cost, is_batch, is_batch && call.state().failures == 0};
  fleet_.begin(call, std::move(endpoint), is_health_check);
  flow_.on_send(attempt.sent, ++in_flight_);
}

void Dispatcher::end_attempt(const Call& call) {
  --in_flight_;
  flow_.on_end(call.attempt.sent);
  fleet_.end(call);
}

void Dispatcher::abandon(CallPtr call) {
  end_attempt(*call);
  // It may have been, so it cannot vouch for its neighbours.
  call->attempt.use.endpoint->set_refused(call->attempt.use.place, true);
}

void Dispatcher::finish(CallPtr call, TimePoint now) {
  end_attempt(*call);
  Attempt& attempt = call->attempt;
  attempt.ended_at = now;
  const event::AttemptEnded ended = end_of(attempt, call->spec.timeouts(), call->spec.url ? 1 : fleet_.urls());
  attempt.use.endpoint->set_refused(attempt.use.place, class_of(ended.outcome, ended.status) == FailureClass::kRefusal);
  if (ended.outcome == AttemptOutcome::kDropped) {
    call->cause = std::make_shared<Cause>(cause_of(attempt.exchange, attempt.judgement));
  }
  notify(std::move(call), ended, now);
}

void Dispatcher::learn_from(Call& call, TimePoint now) {
  const CallState& state = call.state();
  const Attempt& attempt = call.attempt;
  const Endpoint& endpoint = *attempt.use.endpoint;
  const bool is_success = state.outcome == AttemptOutcome::kSuccess;
  if (is_success) {
    budget_.earn(state.failures > 0);
    if (std::exchange(has_had_outage_, false)) {
      queue_.sift([&](const CallPtr& waiting) { waiting->apply(event::Recovery{}, kNoEvidence, now); });
    }
  } else {
    call.cause = std::make_shared<Cause>(cause_of(attempt.exchange, attempt.judgement));
    stall_.on_failure(call.cause->failure.message, now);
  }
  const Ended ended = ended_of(call, fleet_.last_success(), now);
  do_retries_wait_ = is_success ? do_retries_wait_ : may_be_full(ended.kind);
  flow_.learn_from(attempt.sent, ended);
  if (history_.note(call, now)) {
    const std::size_t ahead = std::size_t{1} << std::min(endpoint.ejections, kMostDoublings);
    if (attempt.use.is_health_check && !fleet_.any_usable(now) && ahead > queue_.untried()) {
      call.spec.caller->ask_for_requests(ahead - queue_.untried());
    }
  }
  const bool is_excused = !is_success && (is_load(call, ended, fleet_, flow_.is_shut_out()) ||
                                          Blame(call.spec, state, evidence_for(call, now)).has_refused_all());
  fleet_.learn_from(call, is_excused, now);
  stuck_since_ = is_success ? kNever : std::min(stuck_since_, is_stuck(now) ? attempt.sent.at : kNever);
  if (!is_success && (!endpoint.usable(now) || flow_.is_shut_out())) {
    note(*call.cause, now);
    if (attempt.exchange.credentials != nullptr) {
      // Other streams may be told of it, and they do not know this one's secrets.
      last_cause_.server_text.clear();
    }
  }
}

void Dispatcher::resume(TimePoint now) {
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    replaced_ -= is_replaced(*delayed_.begin()->second) ? 1 : 0;
    add(std::move(delayed_.extract(delayed_.begin()).mapped()), now);
  }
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
    const TimePoint due = !failed.use.endpoint->usable(now) && fleet_.any_usable(now) ? now
                          : is_alone ? std::min(blame.next_lone_attempt(), deadline_for(*call, now))
                                     : kNever;
    if (due <= now) {
      notify(std::move(call), event::NoEvidence{}, now);
      continue;
    }
    next_review_ = std::min(next_review_, due);
    if (const std::size_t coming = queue_.untried() + failed.use.endpoint->untried_in_flight;
        served + coming < wanted) {
      call->spec.caller->ask_for_requests(wanted - served - coming);
    }
  }
  std::erase(awaiting_evidence_, nullptr);
}

void Dispatcher::resume_renewed(TimePoint now) {
  for (CallPtr& call : renewing_) {
    const Credentials::Check check = call->attempt.exchange.credentials->check(call->attempt.refusal);
    if (check != Credentials::Check::kPending || now >= call->attempt.times_out_at) {
      set_being_checked(call->attempt.use, false);
      notify(std::move(call),
             event::CredentialsChecked{check == Credentials::Check::kRenewed, check == Credentials::Check::kPending},
             now);
    }
  }
  std::erase(renewing_, nullptr);
}

Evidence Dispatcher::evidence_for(const Call& call, TimePoint now) const {
  Evidence evidence = history_.evidence_for(call, fleet_, now);
  evidence.are_rows_left = queue_.untried() + fleet_.untried_in_flight() > 0 || call.spec.caller->input == Input::kOpen;
  evidence.open_calls = calls();
  return evidence;
}

TimePoint Dispatcher::deadline_for(const Call& call, TimePoint now) const {
  return deadline_of(call.spec, call.state(), evidence_for(call, now)).at;
}

void Dispatcher::withdraw(const Caller& caller) {
  const auto is_theirs = [&](const CallPtr& call) { return call->spec.caller.get() == &caller; };
  queue_.remove(caller);
  std::erase_if(delayed_, [&](const auto& entry) { return is_theirs(entry.second); });
  replaced_ = std::ranges::count_if(delayed_, [](const auto& entry) { return is_replaced(*entry.second); });
  std::erase_if(resending_, is_theirs);
  std::erase_if(awaiting_evidence_, is_theirs);
  for (const CallPtr& call : renewing_) {
    if (is_theirs(call)) {
      set_being_checked(call->attempt.use, false);
    }
  }
  std::erase_if(renewing_, is_theirs);
}

void Dispatcher::postpone_deadlines(Duration time, TimePoint now) {
  const auto postpone = [&](const CallPtr& call) { call->apply(event::Postponed{time}, kNoEvidence, now); };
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
  // A slot may be ignored, so the time for one that is free counts too.
  const auto admission = [&](std::size_t taken) {
    const TimePoint ready_at = flow_.ready_at(taken);
    return ready_at > now ? ready_at : kNever;
  };
  TimePoint wake = std::min({fleet_.next_change(now), queue_.next_retry(budget_, now), admission(slots()), admission(0),
                             next_review_, delayed_.empty() ? kNever : delayed_.begin()->first});
  for (const CallPtr& call : renewing_) {
    wake = std::min(wake, call->attempt.times_out_at);
  }
  if (!is_stuck(now)) {
    return wake;
  }
  stuck_since_ = std::min(stuck_since_, now);
  // Thousands may wait, so they are gone through only when something has changed.
  if (now >= next_deadline_) {
    const bool is_refused = fleet_.any_usable(now);
    // A slow answer may be on its way, unless the server has gone silent.
    const bool has_hope = slots() > 0 && last_cause_.failure.kind != FailureKind::kTimeout;
    const TimePoint next_try = admission(0) == kNever ? now : admission(0);
    has_had_outage_ = has_had_outage_ || !is_refused;
    TimePoint next = kNever;
    const auto check_deadline = [&](CallPtr& call) {
      const TimePoint hands_over_at = call->spec.caller->hands_over_at(has_hope ? kNever : stuck_since_, is_refused);
      if (!is_refused && call->apply(event::Outage{}, evidence_for(*call, now), now) == Phase::kSettled) {
        add(std::move(call), now);
      } else if (next_try >= hands_over_at) {
        notify(std::move(call), event::HandedOver{}, now);
      } else {
        next = std::min({next, is_refused ? kNever : deadline_for(*call, now), hands_over_at});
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
