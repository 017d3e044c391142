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
constexpr unsigned kFailuresToEject = 3;
constexpr Duration kFirstEjection = 100ms;
constexpr Duration kLongestEjection = 2s;
constexpr double kSmoothing = 0.25;
// One bad row causes four at most: its batch three times, then one half.
constexpr unsigned kSuspiciousRejections = 5;
constexpr Duration kFlakyFor = 30s;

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

bool Endpoint::is_doubtful() const { return rejections >= kSuspiciousRejections || ejected(); }

bool Endpoint::is_flaky(TimePoint now) const { return flaky_at > now - kFlakyFor; }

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

bool Fleet::is_unreachable() const {
  const auto has_failed = [](const auto& each) { return each->failures > 0 || each->ejected(); };
  return !has_answered_ && (!complete_ || std::ranges::all_of(endpoints_, has_failed));
}

std::shared_ptr<Endpoint> Fleet::choose(const Endpoint* avoid, TimePoint now) {
  const unsigned rank = best_usable_rank(now);
  double usual_latency = 1e-6;
  for (const auto& endpoint : endpoints_) {
    usual_latency = std::max(usual_latency, endpoint->latency);
  }
  const auto order = [&](const Endpoint& endpoint) {
    return std::tuple(&endpoint == avoid, cost_of(endpoint, usual_latency, now), endpoint.chosen_at);
  };
  const std::shared_ptr<Endpoint>* best = nullptr;
  for (const auto& endpoint : endpoints_) {
    if (endpoint->rank == rank && endpoint->usable(now) && (best == nullptr || order(*endpoint) < order(**best))) {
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
  for (const auto& endpoint : endpoints_) {
    if (endpoint->ejected() && !endpoint->is_being_checked && endpoint->resumes_at <= now &&
        endpoint->rank <= best_usable_rank(now)) {
      return endpoint;
    }
  }
  return nullptr;
}

TimePoint Fleet::next_change(TimePoint now) const {
  TimePoint next = kNever;
  for (const auto& endpoint : endpoints_) {
    next = endpoint->resumes_at > now ? std::min(next, endpoint->resumes_at) : next;
  }
  return next;
}

void Fleet::learn_from(const Call& call, TimePoint now) {
  using enum AttemptOutcome;
  Endpoint& endpoint = *call.attempt.endpoint;
  const AttemptOutcome outcome = call.state().outcome;
  const Purpose purpose = call.spec.purpose;
  const bool is_confirmation = call.state().confirmations > 0;
  if (outcome == kSuccess ? is_confirmation : outcome == kRejection && purpose == Purpose::kProbe) {
    endpoint.flaky_at = now;
  }
  failures_since_success_ = outcome == kSuccess ? 0 : failures_since_success_ + 1;
  has_answered_ |= outcome == kSuccess || outcome == kThrottled || outcome == kTooLarge;
  if (outcome == kSuccess) {
    return record_success(call, now);
  }
  if (call.attempt.retry_after > Duration{}) {
    endpoint.resumes_at = std::max(endpoint.resumes_at, now + call.attempt.retry_after);
  }
  const bool has_scored = call.spec.caller->has_known_good();
  if (outcome == kUnavailable || outcome == kTimeout ||
      (outcome == kNotFound && has_scored && purpose != Purpose::kMetadata)) {
    record_failure(call, now);
  } else if (purpose == Purpose::kProbe && (outcome == kRejection || endpoint.ejected())) {
    eject(call, now);
  } else if (call.attempt.is_health_check && (outcome != kRejection || !has_scored)) {
    restore(endpoint);
  }
  // Refusals are quick, and would otherwise make the endpoint look idle.
  if (outcome == kThrottled) {
    endpoint.latency = std::min(endpoint.latency * 1.5, to_seconds(call.spec.timeouts().request_timeout));
  }
  if (outcome == kRejection && purpose != Purpose::kProbe && purpose != Purpose::kMetadata &&
      (!is_confirmation || endpoint.ejected())) {
    ++endpoint.rejections;
  }
}

void Fleet::record_success(const Call& call, TimePoint now) const {
  Endpoint& endpoint = *call.attempt.endpoint;
  endpoint.succeeded_at = now;
  endpoint.failures = 0;
  endpoint.rejections = 0;
  // A late reply to a request from before the ejection says nothing about now.
  if (call.attempt.is_health_check) {
    restore(endpoint);
  }
  if (call.spec.purpose == Purpose::kBatch) {
    const double latency = to_seconds(now - call.attempt.sent_at);
    endpoint.latency += (endpoint.latency > 0 ? kSmoothing : 1) * (latency - endpoint.latency);
  }
}

void Fleet::record_failure(const Call& call, TimePoint now) {
  Endpoint& endpoint = *call.attempt.endpoint;
  // Requests that fail together are one event.
  if (call.attempt.sent_at >= endpoint.failed_at) {
    endpoint.failed_at = now;
    ++endpoint.failures;
  }
  const bool is_silent = call.attempt.failure && call.attempt.failure->kind == FailureKind::kTimeout &&
                         endpoint.succeeded_at < call.attempt.sent_at;
  if (call.attempt.is_health_check || !call.attempt.connected || is_silent || endpoint.failures >= kFailuresToEject) {
    eject(call, now);
  }
}

void Fleet::eject(const Call& call, TimePoint now) {
  Endpoint& endpoint = *call.attempt.endpoint;
  if (endpoint.ejected() && !call.attempt.is_health_check) {
    return;
  }
  if (++endpoint.ejections == 1) {
    log::write(log::Level::kWarn,
               name_of(endpoint) + " " + call.cause->failure.message + ". It gets only probes until one succeeds.");
  }
  Duration wait = backoff(endpoint.ejections, kFirstEjection, kLongestEjection, random_);
  // A check that hangs takes a request slot from the endpoints that work.
  if (any_usable(now)) {
    wait = std::max(wait, now - call.attempt.sent_at);
  }
  endpoint.resumes_at = std::max(endpoint.resumes_at, now + wait);
}

void Fleet::restore(Endpoint& endpoint) const {
  if (std::exchange(endpoint.ejections, 0) > 0) {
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
