#include "host_dispatcher.hpp"

#include <algorithm>
#include <atomic>

#include "attempt_end.hpp"
#include "public_address.hpp"
#include "url.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostInFlight = 512;
// How far streams read past the rows of hosts that are busy, slow or dead, if memory allows.
constexpr std::size_t kMostPassedCalls = 16384;
// What was learned of the others is forgotten.
constexpr std::size_t kMostIdleHosts = 1024;
// Half of the threads that a process has for lookups, so that none waits for a thread while its time runs.
constexpr std::size_t kMostOpenLookups = 16;
// A resolver gives up sooner. Lookups that never end must not hold up the others for ever.
constexpr Duration kLongestLookup = 1min;
constexpr Duration kFirstRetryPause = 250ms;
constexpr Duration kLongestRetryPause = 5s;

// Other rows are no evidence about such a call.
constexpr Evidence kAlone;

// Models share a pool, in which one host must not get another's connections.
std::size_t new_host_number() {
  static std::atomic<std::size_t> next = Address::kFirstHost;
  return next++;
}

}  // namespace

HostDispatcher::HostDispatcher(std::size_t most_concurrency, Duration resolve_interval, std::uint32_t seed)
    : most_(std::min(most_concurrency, kMostInFlight)), resolve_interval_(resolve_interval), random_(seed) {}

std::size_t HostDispatcher::busy_calls() const {
  return calls() - std::min(waiting_ + delayed_.size(), kMostPassedCalls);
}

TimePoint HostDispatcher::next_wake() const {
  TimePoint wake = std::min(reviews_.empty() ? kNever : reviews_.begin()->first,
                            delayed_.empty() ? kNever : delayed_.begin()->first);
  if (!awaiting_lookup_.empty()) {
    for (const auto& [number, ends_at] : open_lookups_) {
      wake = std::min(wake, ends_at);
    }
  }
  return wake;
}

HostDispatcher::Host& HostDispatcher::host_of(const Call& call) {
  const std::string& origin = call.request.target.origin;
  const auto [entry, is_new] = hosts_.try_emplace(origin);
  Host& host = entry->second;
  if (is_new) {
    const Url url = parse_url(origin).value_or(Url{});
    host.number = new_host_number();
    host.origin = origin;
    host.url.host = url.host;
    host.url.port = url.port;
    host.url.secure = url.is_secure;
    host.url.authority = url.authority();
    // The log shows no row's values.
    host.url.display = "a row's URL";
  }
  return host;
}

HostDispatcher::Line& HostDispatcher::line_of(const Call& call) {
  const Caller* caller = call.spec.caller.get();
  const auto line = std::ranges::find(lines_, caller, &Line::caller);
  return line != lines_.end() ? *line : lines_.emplace_back(Line{.caller = caller, .calls = {}});
}

CallPtr HostDispatcher::take(Host& host, const std::deque<CallPtr>::iterator& place) {
  CallPtr call = std::move(*place);
  host.waiting.erase(place);
  --waiting_;
  auto& calls = line_of(*call).calls;
  calls.erase(std::find_if(calls.lower_bound(call->spec.position()), calls.end(),
                           [&](const auto& each) { return each.second.first == call.get(); }));
  return call;
}

void HostDispatcher::add(CallPtr call, TimePoint now) {
  const CallState& state = call->state();
  if (state.phase == Phase::kSettled) {
    call->attempt.exchange.address = nullptr;
    call->attempt.exchange.host = nullptr;
    return settled_.push_back(std::move(call));
  }
  // One that found no connection waits out its host's pause, which also keeps that host from being forgotten.
  const bool backs_off = state.phase == Phase::kBackingOff && state.outcome != AttemptOutcome::kUnreachable;
  if (backs_off || state.not_before > now) {
    const unsigned step = std::max(state.failures, state.pause_step);
    const Duration pause = backs_off ? backoff(step, kFirstRetryPause, kLongestRetryPause, random_) : Duration{};
    const TimePoint time = std::max(now + pause, state.not_before);
    call->apply(event::EndpointLost{}, kAlone, now);
    delayed_.emplace(time, std::move(call));
    return;
  }
  Host& host = host_of(*call);
  host.timeouts = call->spec.timeouts();
  const bool is_own = call->request.target.trust == Trust::kOwn;
  host.most = is_own && fixed_concurrency_ != 0 ? fixed_concurrency_ : HostHealth::kPoliteLimit;
  line_of(*call).calls.emplace(call->spec.position(), std::pair(call.get(), &host));
  // Earlier rows go first, since an ordered stream's output waits for them.
  const bool has_begun = state.attempts > 0 || call->spec.purpose != Purpose::kBatch;
  has_begun ? host.waiting.push_front(std::move(call)) : host.waiting.push_back(std::move(call));
  ++waiting_;
  review(host, now);
}

bool HostDispatcher::can_send(const Host& host, TimePoint now) {
  return !host.waiting.empty() && !host.addresses.empty() && host.health.resumes_at() <= now &&
         host.in_flight < host.health.limit(host.most);
}

void HostDispatcher::review(Host& host, TimePoint now) {
  const bool lacks_address = host.addresses.empty() && being_looked_up_.contains(host.number);
  if (lacks_address && !host.waiting.empty() && now >= host.asked_at + host.timeouts.request_timeout) {
    host.cause = {{FailureKind::kConnection, "has a host name whose lookup has not ended"}, {}, {}};
    host.health.give_up(now, host.timeouts, now);
  }
  while (host.health.is_down(now) && !host.waiting.empty()) {
    settle_unsent(take(host, host.waiting.begin()), host, host.cause, false, now);
  }
  if (host.idle_place) {
    idle_.erase(*std::exchange(host.idle_place, std::nullopt));
  }
  if (host.waiting.empty()) {
    if (host.in_flight == 0 && !host.is_ready && !host.awaits_lookup) {
      host.idle_place = idle_.insert(idle_.end(), &host);
    }
    return;
  }
  if (host.health.resumes_at() > now) {
    return review_at(host, host.health.resumes_at());
  }
  const bool needs_lookup = host.addresses.empty() || host.asked_at <= now - resolve_interval_;
  if (needs_lookup && !host.awaits_lookup && !being_looked_up_.contains(host.number)) {
    look_up(host, now);
  }
  if (host.addresses.empty()) {
    review_at(host, host.awaits_lookup ? kNever : host.asked_at + host.timeouts.request_timeout);
  } else if (can_send(host, now) && !std::exchange(host.is_ready, true)) {
    ready_.push_back(&host);
  }
}

void HostDispatcher::look_up(Host& host, TimePoint now) {
  if (open_lookups_.size() >= kMostOpenLookups) {
    host.awaits_lookup = true;
    awaiting_lookup_.push_back(&host);
    return;
  }
  host.asked_at = now;
  being_looked_up_.emplace(host.number, &host);
  open_lookups_.emplace(host.number, now + kLongestLookup);
  lookups_.push_back({host.number, host.url.host});
}

void HostDispatcher::start_lookups(TimePoint now) {
  std::erase_if(open_lookups_, [&](const auto& each) { return each.second <= now; });
  while (!awaiting_lookup_.empty() && open_lookups_.size() < kMostOpenLookups) {
    Host& host = *awaiting_lookup_.front();
    awaiting_lookup_.pop_front();
    host.awaits_lookup = false;
    review(host, now);
  }
}

void HostDispatcher::review_at(Host& host, TimePoint time) {
  const auto [first, end] = reviews_.equal_range(std::exchange(host.review_at, time));
  if (const auto own = std::find_if(first, end, [&](const auto& each) { return each.second == host.origin; });
      own != end) {
    reviews_.erase(own);
  }
  if (time != kNever) {
    reviews_.emplace(time, host.origin);
  }
}

// A lookup that found nothing leaves the old addresses in place, since name servers fail too.
void HostDispatcher::on_resolved(std::size_t number, std::vector<std::string> ips, const std::string& problem,
                                 TimePoint now) {
  open_lookups_.erase(number);
  start_lookups(now);
  const auto asked = being_looked_up_.extract(number);
  if (asked.empty()) {
    return;
  }
  Host& host = *asked.mapped();
  review_at(host, kNever);
  if (!ips.empty()) {
    // Many servers listen on IPv4 alone. Known addresses keep their order, so the one that works stays in front.
    std::ranges::stable_sort(ips, {}, [&](const std::string& ip) {
      const auto place = std::ranges::find(host.addresses, ip, &Address::ip) - host.addresses.begin();
      return std::pair(place, ip.find(':') != std::string::npos);
    });
    ips.erase(std::ranges::unique(ips).begin(), ips.end());
    host.addresses.clear();
    for (std::string& ip : ips) {
      host.addresses.push_back(&*host.known.insert({number, std::move(ip)}).first);
    }
  } else if (host.addresses.empty()) {
    host.cause = {{FailureKind::kConnection, "has a host name that was not found: " + problem}, {}, {}};
    host.health.on_unreachable(0, host.asked_at, host.timeouts, random_, now);
  }
  review(host, now);
}

CallPtr HostDispatcher::next(TimePoint now) {
  while (!ready_.empty() && in_flight_ < concurrency()) {
    Host& host = *ready_.front();
    ready_.pop_front();
    host.is_ready = false;
    CallPtr call = can_send(host, now) ? start(host, host.waiting.begin(), now) : nullptr;
    review(host, now);
    if (call) {
      return call;
    }
  }
  return nullptr;
}

CallPtr HostDispatcher::next_awaited(bool ignores_slots, TimePoint now) {
  if (!ignores_slots && in_flight_ >= concurrency()) {
    return nullptr;
  }
  for (const Line& line : lines_) {
    for (const auto& entry : line.calls) {
      const Call* awaited = entry.second.first;
      Host& host = *entry.second.second;
      if (!awaited->spec.is_awaited()) {
        break;
      }
      if (ignores_slots ? !host.addresses.empty() && host.health.resumes_at() <= now : can_send(host, now)) {
        const auto place =
            std::ranges::find_if(host.waiting, [&](const CallPtr& each) { return each.get() == awaited; });
        CallPtr call = start(host, place, now);
        review(host, now);
        return call;
      }
    }
  }
  return nullptr;
}

// The address that is judged here is the one that is connected to, whatever the name resolves to later.
CallPtr HostDispatcher::start(Host& host, const std::deque<CallPtr>::iterator& place, TimePoint now) {
  CallPtr call = take(host, place);
  const auto address = std::ranges::find_if(host.addresses, [&](const Address* each) {
    return call->request.target.trust != Trust::kPublic || is_public_address(each->ip);
  });
  if (address == host.addresses.end()) {
    const Failure refusal{FailureKind::kInvalid, "has no public address. To reach it, name it in allowHosts"};
    settle_unsent(std::move(call), host, {refusal, {}, {}}, true, now);
    return nullptr;
  }
  call->apply(event::HostTurn{}, kAlone, now);
  Attempt& attempt = call->attempt;
  const bool was_stale = attempt.exchange.was_stale;
  attempt.clear();
  attempt.exchange.needs_new_connection = was_stale;
  attempt.exchange.address = *address;
  attempt.exchange.host = &host.url;
  attempt.exchange.request = &call->request;
  attempt.times_out_at = now + call->spec.timeouts().request_timeout;
  attempt.sent = {now, call->spec.rows};
  ++host.in_flight;
  ++in_flight_;
  return call;
}

void HostDispatcher::abandon(const Call& call) {
  --host_of(call).in_flight;
  --in_flight_;
}

void HostDispatcher::finish(CallPtr call, TimePoint now) {
  abandon(*call);
  Host& host = host_of(*call);
  Attempt& attempt = call->attempt;
  Exchange& exchange = attempt.exchange;
  attempt.ended_at = now;
  event::AttemptEnded ended = end_of(attempt, call->spec.timeouts(), 1);
  const bool is_renewing =
      std::exchange(ended.can_renew, false) && ended.status == 401 && call->request.target.trust == Trust::kOwn;
  if (is_renewing) {
    exchange.credentials->report_refusal(exchange.credentials_version);
  }
  // The codec follows each redirect, and so checks each.
  ended.outcome = ended.outcome == AttemptOutcome::kRedirect ? AttemptOutcome::kSuccess : ended.outcome;
  ended.was_cut_short = false;
  if (ended.outcome != AttemptOutcome::kSuccess) {
    Cause cause = cause_of(exchange, attempt.judgement);
    cause.origin = host.origin;
    call->cause = std::make_shared<Cause>(std::move(cause));
  }
  if (call->apply(ended, kAlone, now) == Phase::kEnded) {
    learn_from(*call, host, now);
    call->apply(event::HostJudged{host.health.is_down(now), is_renewing}, kAlone, now);
  }
  add(std::move(call), now);
  review(host, now);
}

void HostDispatcher::learn_from(const Call& call, Host& host, TimePoint now) {
  using enum AttemptOutcome;
  const CallState& state = call.state();
  const Attempt& attempt = call.attempt;
  const Timeouts& timeouts = call.spec.timeouts();
  const Duration wait = attempt.judgement.retry_after;
  if (!attempt.exchange.connected) {
    if (std::erase(host.addresses, attempt.exchange.address) != 0) {
      host.addresses.push_back(attempt.exchange.address);
    }
    host.health.on_unreachable(host.addresses.size(), attempt.sent.at, timeouts, random_, now);
  } else if (state.outcome == kThrottled || (state.status == 503 && wait > Duration{})) {
    host.health.on_told_to_wait(wait, attempt.sent.at, timeouts, random_, now);
  } else if (state.outcome == kTimeout || state.outcome == kUnavailable) {
    host.health.on_failure(state.attempts == 1, attempt.sent.at, timeouts, now);
  } else {
    return host.health.on_answer(host.most);
  }
  // Other streams may be told of it, and they do not know this one's secrets.
  host.cause = {call.cause->failure, {}, {}};
}

void HostDispatcher::settle_unsent(CallPtr call, const Host& host, Cause cause, bool is_final, TimePoint now) {
  cause.origin = host.origin;
  call->cause = std::make_shared<Cause>(std::move(cause));
  call->apply(event::HostLost{is_final}, kAlone, now);
  call->attempt.exchange.address = nullptr;
  call->attempt.exchange.host = nullptr;
  settled_.push_back(std::move(call));
}

void HostDispatcher::resume(TimePoint now) {
  start_lookups(now);
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    add(std::move(delayed_.extract(delayed_.begin()).mapped()), now);
  }
  while (!reviews_.empty() && reviews_.begin()->first <= now) {
    Host& host = hosts_.at(reviews_.begin()->second);
    review_at(host, kNever);
    review(host, now);
  }
  for (; idle_.size() > kMostIdleHosts; idle_.pop_front()) {
    Host& host = *idle_.front();
    review_at(host, kNever);
    being_looked_up_.erase(host.number);
    hosts_.erase(hosts_.find(host.origin));
  }
}

void HostDispatcher::withdraw(const Caller& caller, TimePoint now) {
  const auto is_theirs = [&](const CallPtr& call) { return call->spec.caller.get() == &caller; };
  std::erase_if(lines_, [&](const Line& line) { return line.caller == &caller; });
  std::erase_if(delayed_, [&](const auto& entry) { return is_theirs(entry.second); });
  for (auto& [origin, host] : hosts_) {
    waiting_ -= std::erase_if(host.waiting, is_theirs);
    if (!host.idle_place) {
      review(host, now);
    }
  }
}

}  // namespace sluice
