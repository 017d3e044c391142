#include "dispatcher.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackoff = 25ms;
constexpr Duration kLongestBackoff = 5s;
constexpr unsigned kRetriesOn500 = 2;
// One bad row causes four at most: its batch three times, then one half.
constexpr unsigned kSuspiciousRejections = 5;
// One address may be a balancer with a broken pod behind it. Twice in a row gets past a round robin of two.
constexpr unsigned kConfirmations = 2;
constexpr unsigned kConfirmationsWhenUnsteady = 20;
constexpr Duration kUnsteadyFor = 30s;

CallPtr make_probe(const Call& on_behalf_of) {
  auto probe = std::make_unique<Call>();
  probe->caller = on_behalf_of.caller;
  probe->purpose = Purpose::kProbe;
  probe->request = probe->caller->known_good();
  probe->rows = 1;
  probe->is_trial = true;
  return probe;
}

Cause cause_of(const Call& call) {
  if (call.failure) {
    return {*call.failure, {}, *call.address, call.connected};
  }
  const unsigned status = call.reply.status;
  const std::string_view location = status / 100 == 3 ? call.reply.header("location") : "";
  // A redirect's query may hold a signature.
  return {{FailureKind::kStatus, "answered " + std::to_string(status), status},
          location.empty() ? call.reply.body : "moved to " + std::string(location.substr(0, location.find('?'))),
          *call.address};
}

bool is_unauthorized(const Cause& cause) {
  return cause.failure.status == 401 || cause.failure.status == 403 || cause.failure.status == 407;
}

}  // namespace

Dispatcher::Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::uint32_t seed)
    : fleet_(std::move(urls), ~seed), budget_(budget), random_(seed) {
  note({{FailureKind::kConnection, "has a host name whose lookup has not ended"}, {}, {}});
}

CallPtr Dispatcher::next(TimePoint now) {
  if (!tuner_.admits(in_flight_, now)) {
    return nullptr;
  }
  if (CallPtr inquiry = next_inquiry(now)) {
    return inquiry;
  }
  while (queue_.size() > 0) {
    const bool any_usable = fleet_.any_usable(now);
    std::shared_ptr<Endpoint> on_trial = fleet_.due_for_trial(now);
    // While others work, no batch is staked on a doubtful endpoint.
    if (on_trial && any_usable && queue_.peek()->caller->known_good()) {
      return launch(make_probe(*queue_.peek()), std::move(on_trial), now);
    }
    if (any_usable) {
      on_trial.reset();
    }
    CallPtr call = on_trial || any_usable ? queue_.pop(budget_, now) : nullptr;
    if (!call) {
      break;
    }
    if (call->attempts > 0 && call->cause && now >= deadline_of(*call)) {
      give_up(std::move(call));
      continue;
    }
    call->is_trial = on_trial != nullptr;
    std::shared_ptr<Endpoint> endpoint = on_trial ? std::move(on_trial) : fleet_.choose(call->endpoint.get(), now);
    return launch(std::move(call), std::move(endpoint), now);
  }
  return nullptr;
}

CallPtr Dispatcher::next_inquiry(TimePoint now) {
  while (!confirmations_.empty()) {
    CallPtr call = std::move(confirmations_.front());
    confirmations_.pop_front();
    if (call->endpoint->usable(now)) {
      ++call->confirmations;
      std::shared_ptr<Endpoint> endpoint = call->endpoint;
      return launch(std::move(call), std::move(endpoint), now);
    }
    call->confirmations = 0;
    queue_.push(std::move(call));
  }
  for (CallPtr& held : held_) {
    if (held->endpoint->resumes_at > now) {
      retry(std::move(held), now);
    }
  }
  std::erase(held_, nullptr);
  const auto unprobed = std::ranges::find_if(held_, [](const CallPtr& held) { return !held->endpoint->on_trial; });
  return unprobed == held_.end() ? nullptr : launch(make_probe(**unprobed), (*unprobed)->endpoint, now);
}

CallPtr Dispatcher::launch(CallPtr call, std::shared_ptr<Endpoint> endpoint, TimePoint now) {
  const Patience& patience = call->caller->patience();
  if (call->attempts++ == 0) {
    call->started = now;
  }
  call->sent_at = now;
  call->times_out_at = now + patience.request_timeout;
  if (call->confirmations == 0) {
    call->times_out_at = std::min(call->times_out_at, *call->started + patience.retry_deadline);
  }
  call->address = &endpoint->address;
  call->connected = false;
  call->reply = {};
  call->failure.reset();
  endpoint->on_trial |= call->is_trial;
  ++endpoint->in_flight;
  call->endpoint = std::move(endpoint);
  tuner_.on_send(*call, ++in_flight_);
  return call;
}

void Dispatcher::land(Call& call) {
  --in_flight_;
  tuner_.on_end(call);
  --call.endpoint->in_flight;
  call.endpoint->on_trial &= !call.is_trial;
}

void Dispatcher::abandon(CallPtr call) { land(*call); }

void Dispatcher::finish(CallPtr call, Duration retry_after, TimePoint now) {
  land(*call);
  call->ended_at = now;
  Signal signal = signal_of(*call);
  // A row cannot be split, so its size is a matter of content.
  if (signal == Signal::kTooLarge && call->rows <= 1) {
    signal = Signal::kRejection;
  }
  // An attempt that the deadline cut short is no news: the cause that used up the time stays.
  const bool was_cut_short = call->failure && call->failure->kind == FailureKind::kTimeout &&
                             now >= call->times_out_at &&
                             call->times_out_at - call->sent_at < call->caller->patience().request_timeout;
  if (was_cut_short && call->cause) {
    give_up(std::move(call));
    return;
  }
  if (signal == Signal::kUnauthorized && !(call->cause && is_unauthorized(*call->cause))) {
    call->refused_at = now;
  }
  if (signal != Signal::kSuccess) {
    call->cause = std::make_shared<Cause>(cause_of(*call));
  }
  judge_endpoint(*call, signal, std::min(retry_after, call->caller->patience().retry_deadline), now);
  if (call->purpose == Purpose::kProbe) {
    close_inquiry(*call, signal, now);
  } else {
    judge_call(std::move(call), signal, now);
  }
}

void Dispatcher::judge_endpoint(const Call& call, Signal signal, Duration retry_after, TimePoint now) {
  Endpoint& endpoint = *call.endpoint;
  if (signal == Signal::kSuccess ? call.confirmations > 0
                                 : signal == Signal::kRejection && call.purpose == Purpose::kProbe) {
    endpoint.wavered_at = now;
  }
  failures_since_success_ = signal == Signal::kSuccess ? 0 : failures_since_success_ + 1;
  if (signal == Signal::kSuccess) {
    has_answered_ = true;
    restart_unsent_deadlines();
    budget_.earn();
    fleet_.succeed(call, now);
    tuner_.on_success(call, now);
    return;
  }
  if (retry_after > Duration{}) {
    endpoint.resumes_at = std::max(endpoint.resumes_at, now + retry_after);
  }
  if (signal == Signal::kTimeout) {
    tuner_.on_timeout(call, now);
  } else if (signal == Signal::kThrottled || (call.reply.status == 503 && !endpoint.ejected())) {
    const double share = static_cast<double>(endpoint.in_flight + 1) / static_cast<double>(in_flight_ + 1);
    tuner_.on_overload(call, share, retry_after, now);
  } else if (signal == Signal::kRejection) {
    tuner_.on_rejection(call);
  }
  const bool has_scored = call.caller->known_good() != nullptr;
  const bool is_down = signal == Signal::kUnavailable || signal == Signal::kTimeout ||
                       (signal == Signal::kNotFound && has_scored && call.purpose != Purpose::kMetadata);
  if (is_down) {
    fleet_.strike(call, now);
  } else if (call.purpose == Purpose::kProbe && (signal == Signal::kRejection || endpoint.ejected())) {
    fleet_.eject(call, now);
  } else if (call.is_trial && (signal != Signal::kRejection || !has_scored)) {
    fleet_.restore(endpoint);
  }
  // Refusals are quick, and would otherwise make the endpoint look idle.
  if (signal == Signal::kThrottled) {
    endpoint.latency = std::min(endpoint.latency * 1.5, to_seconds(call.caller->patience().request_timeout));
  }
  has_answered_ |= signal == Signal::kThrottled || signal == Signal::kTooLarge;
  if (!endpoint.usable(now)) {
    // Other streams may be told of it, and they do not know this one's secrets.
    note({call.cause->failure, call.credentials != nullptr ? "" : call.cause->server_text, call.cause->address,
          call.cause->had_connected});
  }
}

void Dispatcher::judge_call(CallPtr call, Signal signal, TimePoint now) {
  const bool is_confirmed = call->confirmations > 0 && signal == Signal::kRejection && !call->endpoint->ejected();
  call->confirmations = is_confirmed ? call->confirmations : 0;
  call->is_trial = false;
  // Any definite answer will do for metadata, which a server need not have. A gateway may forbid all but scoring.
  const bool lacks_metadata = call->purpose == Purpose::kMetadata && !call->failure &&
                              (signal == Signal::kRejection || signal == Signal::kNotFound ||
                               signal == Signal::kFinal || call->reply.status == 403);
  if (signal == Signal::kSuccess || lacks_metadata) {
    settle(std::move(call), Verdict::kAnswered);
  } else if (is_confirmed) {
    judge_confirmation(std::move(call), now);
  } else if (signal == Signal::kRejection) {
    judge_rejection(std::move(call), now);
  } else if (signal == Signal::kTooLarge) {
    settle(std::move(call), Verdict::kTooLarge);
  } else if (signal == Signal::kFinal ||
             ((signal == Signal::kNotFound || signal == Signal::kUnauthorized) && !call->caller->known_good())) {
    settle(std::move(call), Verdict::kFailed);
  } else if (signal == Signal::kTimeout && call->tuned_rows > 0 && call->rows > 1 && now < deadline_of(*call)) {
    settle(std::move(call), Verdict::kTooSlow);
  } else {
    retry(std::move(call), now);
  }
}

void Dispatcher::judge_rejection(CallPtr call, TimePoint now) {
  Endpoint& endpoint = *call->endpoint;
  const bool is_doubtful = ++endpoint.rejections >= kSuspiciousRejections || endpoint.ejected();
  const bool has_retries_left =
      call->reply.status == 500 && call->purpose == Purpose::kBatch && call->server_errors < kRetriesOn500;
  if (call->caller->known_good() && (is_doubtful || (call->rows == 1 && !has_retries_left))) {
    held_.push_back(std::move(call));
  } else {
    pass_on_rejection(std::move(call), false, now);
  }
}

void Dispatcher::judge_confirmation(CallPtr call, TimePoint now) {
  const bool is_unsteady = call->endpoint->wavered_at > now - kUnsteadyFor;
  if (call->confirmations < (is_unsteady ? kConfirmationsWhenUnsteady : kConfirmations)) {
    confirmations_.push_front(std::move(call));
  } else {
    settle(std::move(call), Verdict::kBlamed);
  }
}

void Dispatcher::pass_on_rejection(CallPtr call, bool is_vouched_for, TimePoint now) {
  if (call->reply.status == 500 && call->purpose == Purpose::kBatch && call->server_errors++ < kRetriesOn500) {
    retry(std::move(call), now);
  } else if (call->rows == 1 && is_vouched_for) {
    confirmations_.push_back(std::move(call));
  } else {
    settle(std::move(call), Verdict::kRejected);
  }
}

void Dispatcher::close_inquiry(const Call& probe, Signal signal, TimePoint now) {
  for (CallPtr& held : held_) {
    // A probe that left before the rejection came may have just missed the start of an outage.
    if (held->endpoint != probe.endpoint || held->ended_at > probe.sent_at) {
      continue;
    }
    if (signal == Signal::kSuccess) {
      pass_on_rejection(std::move(held), true, now);
    } else {
      retry(std::move(held), now);
    }
  }
  std::erase(held_, nullptr);
}

void Dispatcher::retry(CallPtr call, TimePoint now) {
  const TimePoint deadline = deadline_of(*call);
  if (now >= deadline) {
    give_up(std::move(call));
    return;
  }
  const TimePoint not_before = now + backoff(call->attempts, kFirstBackoff, kLongestBackoff, random_);
  queue_.push_retry(std::move(call), std::min(not_before, deadline));
}

void Dispatcher::settle(CallPtr call, Verdict verdict) {
  call->verdict = verdict;
  call->answered_by = call->endpoint ? call->endpoint->address.url : 0;
  call->address = nullptr;
  call->endpoint.reset();
  settled_.push_back(std::move(call));
}

void Dispatcher::give_up(CallPtr call) {
  call->expiry = expiry_of(*call);
  if (!call->cause) {
    // It never had its turn, and the other calls' attempts stand for it.
    call->cause = last_cause_;
    call->attempts = failures_since_success_;
  }
  settle(std::move(call), Verdict::kFailed);
}

// A credential that has stopped working gets the shorter time too: enough to be renewed, too little to hide a mistake.
Expiry Dispatcher::expiry_of(const Call& call) const {
  const Patience& patience = call.caller->patience();
  const bool is_unproven = (!has_answered_ && fleet_.all_have_failed()) || (call.cause && is_unauthorized(*call.cause));
  return is_unproven && patience.startup_timeout < patience.retry_deadline ? Expiry::kStartupTimeout
                                                                           : Expiry::kRetryDeadline;
}

TimePoint Dispatcher::deadline_of(const Call& call) const {
  const Patience& patience = call.caller->patience();
  const TimePoint last = *call.started + patience.retry_deadline;
  if (expiry_of(call) == Expiry::kRetryDeadline) {
    return last;
  }
  return std::min(last, std::max(*call.started, call.refused_at) + patience.startup_timeout);
}

// The outage is over, and waiting for a turn takes none of a call's time.
void Dispatcher::restart_unsent_deadlines() {
  if (std::exchange(has_timed_unsent_, false)) {
    queue_.sift([](const CallPtr& call) { call->started = call->attempts > 0 ? call->started : std::nullopt; });
  }
}

void Dispatcher::withdraw(const Caller& caller) {
  const auto is_theirs = [&](const CallPtr& call) { return call->caller.get() == &caller; };
  queue_.remove(caller);
  std::erase_if(held_, is_theirs);
  std::erase_if(confirmations_, is_theirs);
}

void Dispatcher::postpone_deadlines(Duration time) {
  const auto postpone = [&](const CallPtr& call) {
    if (call->started) {
      *call->started += time;
    }
  };
  queue_.sift(postpone);
  std::ranges::for_each(held_, postpone);
  std::ranges::for_each(confirmations_, postpone);
}

void Dispatcher::note(Cause cause) { last_cause_ = std::make_shared<Cause>(std::move(cause)); }

TimePoint Dispatcher::expire(TimePoint now) {
  if (calls() == in_flight_) {
    return kNever;
  }
  TimePoint wake = std::min({fleet_.next_change(now), queue_.next_retry(budget_, now), tuner_.next_admission(now)});
  if (!fleet_.any_usable(now)) {
    has_timed_unsent_ = true;
    queue_.sift([&](CallPtr& call) {
      call->started = call->started.value_or(now);
      if (const TimePoint deadline = deadline_of(*call); deadline > now) {
        wake = std::min(wake, deadline);
      } else {
        give_up(std::move(call));
      }
    });
  }
  return wake;
}

}  // namespace sluice
