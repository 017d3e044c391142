#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backoff.hpp"
#include "call.hpp"

namespace sluice {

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

  // Null if none is usable. `avoid` is chosen only if there is no other of its rank. With a `url`, it is one
  // of that URL's, usable or not.
  std::shared_ptr<Endpoint> choose(const Endpoint* avoid, std::optional<std::size_t> url, TimePoint now);

  // The ejected endpoint whose health check has been due longest, or null. Those that work get most of the turns.
  [[nodiscard]] std::shared_ptr<Endpoint> due_for_check(TimePoint now) const;

  // When the next pause or ejection ends.
  [[nodiscard]] TimePoint next_change(TimePoint now) const;

  // Counts a call's attempt in and out.
  void begin(Call& call, std::shared_ptr<Endpoint> endpoint, bool is_health_check);
  void end(const Call& call);
  // Rows on their first attempt.
  [[nodiscard]] std::size_t untried_in_flight() const { return untried_in_flight_; }

  // Updates the health of the endpoint that a call's attempt has ended at. A failure that `is_excused` is put down
  // to the rows or the load.
  void learn_from(const Call& call, bool is_excused, TimePoint now);
  [[nodiscard]] bool has_other_than(const Endpoint& endpoint, TimePoint now) const;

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
  unsigned turns_before_check_ = 0;
  std::size_t untried_in_flight_ = 0;
  std::vector<std::shared_ptr<Endpoint>> endpoints_;
};

}  // namespace sluice
