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
constexpr unsigned kStrikesToEject = 3;
constexpr Duration kFirstEjection = 100ms;
constexpr Duration kLongestEjection = 2s;
constexpr double kSmoothing = 0.25;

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

bool Fleet::all_have_failed() const {
  return !complete_ ||
         std::ranges::all_of(endpoints_, [](const auto& each) { return each->strikes > 0 || each->ejected(); });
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

std::shared_ptr<Endpoint> Fleet::due_for_trial(TimePoint now) const {
  for (const auto& endpoint : endpoints_) {
    if (endpoint->ejected() && !endpoint->on_trial && endpoint->resumes_at <= now &&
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

void Fleet::succeed(const Call& call, TimePoint now) const {
  Endpoint& endpoint = *call.endpoint;
  endpoint.succeeded_at = now;
  endpoint.strikes = 0;
  endpoint.rejections = 0;
  // A late reply to a request from before the ejection says nothing about now.
  if (call.is_trial) {
    restore(endpoint);
  }
  if (call.purpose == Purpose::kBatch) {
    const double latency = to_seconds(now - call.sent_at);
    endpoint.latency += (endpoint.latency > 0 ? kSmoothing : 1) * (latency - endpoint.latency);
  }
}

void Fleet::strike(const Call& call, TimePoint now) {
  Endpoint& endpoint = *call.endpoint;
  // Requests that fail together are one event.
  if (call.sent_at >= endpoint.struck_at) {
    endpoint.struck_at = now;
    ++endpoint.strikes;
  }
  const bool is_silent =
      call.failure && call.failure->kind == FailureKind::kTimeout && endpoint.succeeded_at < call.sent_at;
  if (call.is_trial || !call.connected || is_silent || endpoint.strikes >= kStrikesToEject) {
    eject(call, now);
  }
}

void Fleet::eject(const Call& call, TimePoint now) {
  Endpoint& endpoint = *call.endpoint;
  if (endpoint.ejected() && !call.is_trial) {
    return;
  }
  if (++endpoint.ejections == 1) {
    log::write(log::Level::kWarn,
               name_of(endpoint) + " " + call.cause->failure.message + ". It gets only probes until one succeeds.");
  }
  Duration wait = backoff(endpoint.ejections, kFirstEjection, kLongestEjection, random_);
  // A trial that hangs takes a request slot from the endpoints that work.
  if (any_usable(now)) {
    wait = std::max(wait, now - call.sent_at);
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
