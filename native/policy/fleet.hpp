#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backoff.hpp"
#include "call.hpp"

namespace sluice {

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
  Witnesses witnesses;
  TimePoint success_sent_at = kLongAgo;
  std::uint64_t success_place = 0;
  std::size_t success_load = 0;
  // Rows on their first attempt.
  std::size_t untried_in_flight = 0;
  // Its attempts in all, and which of the latest it has refused. Twice the most that can be in flight.
  std::uint64_t attempts = 0;
  std::bitset<8192> refused;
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
  [[nodiscard]] bool has_refused_alone(const Attempt& failed) const {
    return has_refused(failed.place) && !has_refused(failed.place - 1) && !has_refused(failed.place + 1);
  }
  [[nodiscard]] Witnesses witnesses_of(const Attempt& failed) const;
};

struct FleetUrl {
  std::string display;
  bool fallback = false;
};

// A model's endpoints: which of them work, and which is least loaded.
class Fleet {
 public:
  Fleet(std::vector<FleetUrl> urls, std::uint32_t seed);

  // Nothing is usable until every URL has been given its addresses once, even if it has none.
  void set_addresses(std::size_t url, std::span<const std::string> ips);

  [[nodiscard]] bool any_usable(TimePoint now) const;

  // The model has never answered, and all its endpoints have failed.
  [[nodiscard]] bool is_unreachable() const;
  [[nodiscard]] std::size_t size() const { return endpoints_.size(); }
  [[nodiscard]] std::size_t urls() const { return urls_.size(); }
  // Since when every attempt has had its credentials refused.
  [[nodiscard]] TimePoint refused_since() const { return refused_since_; }
  [[nodiscard]] TimePoint last_success() const { return last_success_; }
  [[nodiscard]] unsigned failures_since_success() const { return failures_since_success_; }

  // Null if none is usable. `avoid` is chosen only if there is no other of its rank.
  std::shared_ptr<Endpoint> choose(const Endpoint* avoid, TimePoint now);

  // The ejected endpoint whose health check has been due longest, or null.
  [[nodiscard]] std::shared_ptr<Endpoint> due_for_check(TimePoint now) const;

  // When the next pause or ejection ends.
  [[nodiscard]] TimePoint next_change(TimePoint now) const;

  // Updates the health of the endpoint that a call's attempt has ended at. A refusal that `is_believed` is the rows'.
  void learn_from(const Call& call, bool is_believed, TimePoint now);

 private:
  void record_success(const Call& call, TimePoint now) const;
  void record_failure(const Call& call, TimePoint now);
  void eject(const Call& call, TimePoint now);
  void restore(Endpoint& endpoint) const;
  [[nodiscard]] unsigned best_usable_rank(TimePoint now) const;
  [[nodiscard]] std::string name_of(const Endpoint& endpoint) const;

  std::vector<FleetUrl> urls_;
  Random random_;
  std::vector<bool> awaited_;
  bool complete_ = false;
  bool has_answered_ = false;
  TimePoint last_success_ = kLongAgo;
  TimePoint refused_since_ = kNever;
  unsigned failures_since_success_ = 0;
  std::vector<std::shared_ptr<Endpoint>> endpoints_;
};

}  // namespace sluice
