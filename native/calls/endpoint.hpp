#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "evidence.hpp"
#include "exchange.hpp"

namespace sluice {

struct Endpoint;

// Running totals. The first two count fresh requests alone, since the others may hold bad rows.
struct EndpointCounts {
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t served = 0;
  std::uint64_t served_after_fault = 0;
};

// An attempt at an endpoint, and how things stood there when it was sent.
struct EndpointUse {
  std::shared_ptr<Endpoint> endpoint;
  EndpointCounts counts_before;
  // Its number among the endpoint's attempts, and how many of those were in flight before it.
  std::uint64_t place = 0;
  std::size_t load = 0;
  // Sent to learn whether the endpoint works.
  bool is_health_check = false;
};

// What is known of one address, for one model.
struct Endpoint {
  Address address;
  // A higher rank is used only while no lower one works.
  unsigned rank = 0;
  std::size_t in_flight = 0;
  // Smoothed, in seconds; 0 until it has answered.
  double latency = 0;
  TimePoint succeeded_at = kLongAgo;
  TimePoint chosen_at = kLongAgo;
  TimePoint failed_at = kLongAgo;
  // Since its last success.
  unsigned failures = 0;
  // The totals, and of the attempts that have passed, the latest to be sent.
  EndpointCounts counts;
  TimePoint success_sent_at = kLongAgo;
  std::uint64_t success_place = 0;
  std::size_t success_load = 0;
  // Rows on their first attempt.
  std::size_t untried_in_flight = 0;
  // Its attempts in all, and which of the latest it has refused. Twice the most that can be in flight.
  std::uint64_t attempts = 0;
  std::bitset<8192> refused;
  // The last attempt that it told to wait, and how many in a row end with that one.
  std::uint64_t told_to_wait_place = 0;
  unsigned told_to_wait = 0;
  // Where its URL has been found to redirect every request to, or empty.
  std::string moved_target;
  // Above 0 it is out of use, and gets one health check at a time.
  unsigned ejections = 0;
  bool is_being_checked = false;
  bool is_reported = false;
  TimePoint resumes_at = kLongAgo;

  [[nodiscard]] bool ejected() const { return ejections > 0; }
  [[nodiscard]] bool usable(TimePoint now) const { return !ejected() && resumes_at <= now; }
  void set_refused(std::uint64_t place, bool is_refused) { refused[place % refused.size()] = is_refused; }
  [[nodiscard]] bool has_refused(std::uint64_t place) const {
    return place <= attempts && refused[place % refused.size()];
  }
  [[nodiscard]] bool has_refused_alone(std::uint64_t place) const {
    return has_refused(place) && !has_refused(place - 1) && !has_refused(place + 1);
  }
};

}  // namespace sluice
