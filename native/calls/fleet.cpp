#include "fleet.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "log.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kNoRank = std::numeric_limits<unsigned>::max();
// One bad row causes three in a row: its batch twice, and then one half.
constexpr unsigned kFailuresToEject = 4;
constexpr Duration kFirstEjection = 100ms;
constexpr Duration kLongestEjection = 2s;
// Where no other endpoint works, a run of bad rows looks like an outage, and each check gets through one of its rows.
// So the more an answer speaks for the rows' fault, the sooner the next check comes.
constexpr Duration kLongestEjectionAfterFault = 500ms;
constexpr Duration kLongestEjectionAfterRefusal = 200ms;
constexpr double kSmoothing = 0.25;
// Under a low rate, a check of an ejected endpoint is due at every turn, and must leave turns to those that work.
constexpr unsigned kTurnsBetweenChecks = 7;

bool is_on_first_attempt(const Call& call) { return call.state().attempts == 1 && call.spec.rows > 0; }

bool is_ipv6(const std::string& ip) { return ip.find(':') != std::string::npos; }

// The wait to expect. An idle endpoint is tried again now and then, or one slow spell would shut it out for good.
double cost_of(const Endpoint& endpoint, double usual_latency, TimePoint now) {
  if (endpoint.in_flight == 0 &&
      endpoint.chosen_at < now - std::max<Duration>(1s, from_seconds(20 * endpoint.latency))) {
    return 0;
  }
  return static_cast<double>(endpoint.in_flight + 1) * (endpoint.latency > 0 ? endpoint.latency : usual_latency);
}

}  // namespace

Fleet::Fleet(std::vector<FleetUrl> urls, std::uint32_t seed)
    : urls_(std::move(urls)), random_(seed), awaited_(urls_.size(), true) {}

void Fleet::set_addresses(std::size_t url, std::span<const std::string> ips) {
  awaited_[url] = false;
  complete_ = std::ranges::find(awaited_, true) == awaited_.end();
  std::erase_if(endpoints_, [&](const auto& known) {
    return known->address.url == url && std::ranges::find(ips, known->address.ip) == ips.end();
  });
  // A name with both kinds of address lists each instance twice, and many servers listen on IPv4 alone.
  const bool has_ipv4 = !std::ranges::all_of(ips, is_ipv6);
  for (const std::string& ip : ips) {
    const Address address{url, ip};
    if (std::ranges::none_of(endpoints_, [&](const auto& known) { return known->address == address; })) {
      const unsigned rank = (urls_[url].fallback ? 2 : 0) + (has_ipv4 && is_ipv6(ip) ? 1 : 0);
      endpoints_.push_back(std::make_shared<Endpoint>(Endpoint{.address = address, .rank = rank}));
    }
  }
  // Ties go to the first, which must not be the same one for every executor.
  std::ranges::shuffle(endpoints_, random_);
}

bool Fleet::any_usable(TimePoint now) const { return best_usable_rank(now) != kNoRank; }

bool Fleet::has_other_than(const Endpoint& endpoint, TimePoint now) const {
  return std::ranges::any_of(endpoints_,
                             [&](const auto& each) { return each.get() != &endpoint && each->usable(now); });
}

bool Fleet::is_unreachable() const {
  const auto has_failed = [](const auto& each) { return each->failures > 0 || each->ejected(); };
  return !has_answered_ && (!complete_ || std::ranges::all_of(endpoints_, has_failed));
}

std::shared_ptr<Endpoint> Fleet::choose(const Endpoint* avoid, std::optional<std::size_t> url, TimePoint now) {
  const unsigned rank = best_usable_rank(now);
  double usual_latency = 1e-6;
  for (const auto& endpoint : endpoints_) {
    usual_latency = std::max(usual_latency, endpoint->latency);
  }
  const auto order = [&](const Endpoint& endpoint) {
    return std::tuple(!endpoint.usable(now), endpoint.rank, &endpoint == avoid, cost_of(endpoint, usual_latency, now),
                      endpoint.chosen_at);
  };
  const std::shared_ptr<Endpoint>* best = nullptr;
  for (const auto& endpoint : endpoints_) {
    const bool is_eligible = url ? endpoint->address.url == *url : endpoint->rank == rank && endpoint->usable(now);
    if (is_eligible && (best == nullptr || order(*endpoint) < order(**best))) {
      best = &endpoint;
    }
  }
  if (best == nullptr) {
    return nullptr;
  }
  (*best)->chosen_at = now;
  return *best;
}

std::shared_ptr<Endpoint> Fleet::due_for_check(TimePoint now) const {
  if (turns_before_check_ > 0 && any_usable(now)) {
    return nullptr;
  }
  std::shared_ptr<Endpoint> longest_due;
  for (const auto& endpoint : endpoints_) {
    if (endpoint->ejected() && !endpoint->is_being_checked && endpoint->resumes_at <= now &&
        endpoint->rank <= best_usable_rank(now) && (!longest_due || endpoint->resumes_at < longest_due->resumes_at)) {
      longest_due = endpoint;
    }
  }
  return longest_due;
}

TimePoint Fleet::next_change(TimePoint now) const {
  TimePoint next = kNever;
  for (const auto& endpoint : endpoints_) {
    next = endpoint->resumes_at > now ? std::min(next, endpoint->resumes_at) : next;
  }
  return next;
}

void Fleet::begin(Call& call, std::shared_ptr<Endpoint> endpoint, bool is_health_check) {
  Endpoint& own = *endpoint;
  call.attempt.use = {std::move(endpoint), own.counts, ++own.attempts, own.in_flight++, is_health_check};
  own.set_refused(own.attempts, false);
  own.is_being_checked |= is_health_check;
  if (is_on_first_attempt(call)) {
    ++own.untried_in_flight;
    ++untried_in_flight_;
  }
  turns_before_check_ = own.ejected() ? kTurnsBetweenChecks : std::max(turns_before_check_, 1U) - 1;
}

void Fleet::end(const Call& call) {
  Endpoint& own = *call.attempt.use.endpoint;
  --own.in_flight;
  own.is_being_checked &= !call.attempt.use.is_health_check;
  if (is_on_first_attempt(call)) {
    --own.untried_in_flight;
    --untried_in_flight_;
  }
}

void Fleet::learn_from(const Call& call, bool is_excused, TimePoint now) {
  using enum AttemptOutcome;
  Endpoint& endpoint = *call.attempt.use.endpoint;
  const AttemptOutcome outcome = call.state().outcome;
  const Attempt& attempt = call.attempt;
  failures_since_success_ = outcome == kSuccess ? 0 : failures_since_success_ + 1;
  has_answered_ |= call.state().status != 0 || outcome == kTimeout;
  refused_since_ = outcome == kUnauthorized ? std::min(refused_since_, now) : kNever;
  if (outcome == kSuccess) {
    last_success_ = now;
    return record_success(call, now);
  }
  endpoint.counts.failed += attempt.sent.is_fresh && attempt.exchange.connected ? 1 : 0;
  if (is_about_the_scorer(outcome)) {
    endpoint.moved_target.clear();
  }
  // Flow control pauses a model as a whole, but one URL's quota says nothing of another's.
  if (attempt.judgement.retry_after > Duration{} && urls() > 1) {
    const bool is_next = attempt.use.place <= endpoint.told_to_wait_place + 1;
    endpoint.told_to_wait_place = std::max(endpoint.told_to_wait_place, attempt.use.place);
    endpoint.told_to_wait = is_next ? endpoint.told_to_wait + 1 : 1;
    if (endpoint.told_to_wait >= kFailuresToEject || endpoint.succeeded_at == kLongAgo) {
      const Duration wait = std::min(attempt.judgement.retry_after, call.spec.timeouts().retry_deadline);
      endpoint.resumes_at = std::max(endpoint.resumes_at, now + wait);
    }
  }
  // Refusals are quick, and would otherwise make the endpoint look idle.
  if (outcome == kThrottled) {
    endpoint.latency = std::min(endpoint.latency * 1.5, to_seconds(call.spec.timeouts().request_timeout));
  }
  // These come from a server that works.
  const bool is_its_right = is_excused || (call.spec.purpose == Purpose::kMetadata && is_refusal(outcome));
  if (outcome != kThrottled && outcome != kFinal && outcome != kBadRow && !is_its_right) {
    record_failure(call, now);
  } else if (attempt.use.is_health_check) {
    restore(endpoint);
  }
}

void Fleet::record_success(const Call& call, TimePoint now) const {
  const Attempt& attempt = call.attempt;
  Endpoint& endpoint = *attempt.use.endpoint;
  endpoint.succeeded_at = now;
  endpoint.failures = 0;
  if (call.spec.purpose != Purpose::kMetadata) {
    ++endpoint.counts.served;
    endpoint.counts.served_after_fault += call.state().faults > 0 ? 1 : 0;
    endpoint.counts.passed += attempt.sent.is_fresh ? 1 : 0;
    endpoint.success_sent_at = std::max(endpoint.success_sent_at, attempt.sent.at);
    endpoint.success_load = attempt.use.load;
    endpoint.success_place = std::max(endpoint.success_place, attempt.use.place);
  }
  // A late reply to a request from before the ejection says nothing about now.
  if (call.attempt.use.is_health_check) {
    restore(endpoint);
  }
  if (call.spec.purpose == Purpose::kBatch) {
    const double latency = to_seconds(now - call.attempt.sent.at);
    endpoint.latency += (endpoint.latency > 0 ? kSmoothing : 1) * (latency - endpoint.latency);
  }
}

void Fleet::record_failure(const Call& call, TimePoint now) {
  const Attempt& attempt = call.attempt;
  Endpoint& endpoint = *attempt.use.endpoint;
  if (attempt.use.is_health_check || !attempt.exchange.connected) {
    return eject(call, now);
  }
  // A request that has failed while others passed says nothing of the endpoint.
  if (call.state().suspicion.isolated_failures > 0) {
    return;
  }
  // Requests that fail together are one event.
  if (attempt.sent.at >= endpoint.failed_at) {
    endpoint.failed_at = now;
    ++endpoint.failures;
  }
  const bool is_silent = call.state().outcome == AttemptOutcome::kTimeout && endpoint.succeeded_at < attempt.sent.at;
  const bool is_unproven = endpoint.succeeded_at == kLongAgo && call.spec.caller->has_scored();
  if (is_silent || is_unproven || endpoint.failures >= kFailuresToEject) {
    eject(call, now);
  }
}

void Fleet::eject(const Call& call, TimePoint now) {
  Endpoint& endpoint = *call.attempt.use.endpoint;
  if (endpoint.ejected() && !call.attempt.use.is_health_check) {
    return;
  }
  // Its rows may be at fault, so others are tried at once.
  if (++endpoint.ejections == 1 && call.attempt.exchange.connected) {
    return;
  }
  const CallState& state = call.state();
  const bool may_be_rows =
      !any_usable(now) && call.attempt.exchange.connected && state.status != 502 && state.status != 503;
  const bool is_refused = may_be_rows && endpoint.has_refused(call.attempt.use.place);
  if (!is_refused && !std::exchange(endpoint.is_reported, true)) {
    log::write(log::Level::kWarn, name_of(endpoint) + " " + call.cause->failure.message +
                                      ". It gets one request at a time until one succeeds.");
  }
  const Duration longest = is_refused    ? kLongestEjectionAfterRefusal
                           : may_be_rows ? kLongestEjectionAfterFault
                                         : kLongestEjection;
  Duration wait = backoff(endpoint.ejections, kFirstEjection, longest, random_);
  // A check that hangs takes a request slot from the endpoints that work.
  if (any_usable(now)) {
    const auto ejected = std::ranges::count_if(endpoints_, &Endpoint::ejected);
    wait = std::max(wait, 2 * ejected * (now - call.attempt.sent.at));
  }
  endpoint.resumes_at = std::max(endpoint.resumes_at, now + wait);
}

void Fleet::restore(Endpoint& endpoint) const {
  endpoint.ejections = 0;
  if (std::exchange(endpoint.is_reported, false)) {
    log::write(log::Level::kInfo, name_of(endpoint) + " works again.");
  }
}

unsigned Fleet::best_usable_rank(TimePoint now) const {
  unsigned best = kNoRank;
  for (const auto& endpoint : endpoints_) {
    best = complete_ && endpoint->usable(now) ? std::min(best, endpoint->rank) : best;
  }
  return best;
}

std::string Fleet::name_of(const Endpoint& endpoint) const {
  return urls_[endpoint.address.url].display + " at " + endpoint.address.ip;
}

}  // namespace sluice
