#pragma once

#include <cstddef>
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
  TimePoint struck_at = kLongAgo;
  // When it last rejected a row that it has also scored.
  TimePoint wavered_at = kLongAgo;
  // Failures and rejections since its last success.
  unsigned strikes = 0;
  unsigned rejections = 0;
  // Above 0 it is out of use, and gets one trial at a time.
  unsigned ejections = 0;
  bool on_trial = false;
  TimePoint resumes_at = kLongAgo;

  [[nodiscard]] bool ejected() const { return ejections > 0; }
  [[nodiscard]] bool usable(TimePoint now) const { return !ejected() && resumes_at <= now; }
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

  [[nodiscard]] bool all_have_failed() const;

  // Null if none is usable. `avoid` is chosen only if there is no other of its rank.
  std::shared_ptr<Endpoint> choose(const Endpoint* avoid, TimePoint now);

  // An ejected endpoint whose time for a trial has come, or null.
  [[nodiscard]] std::shared_ptr<Endpoint> due_for_trial(TimePoint now) const;

  // When the next pause or ejection ends.
  [[nodiscard]] TimePoint next_change(TimePoint now) const;

  // These judge the endpoint of a call that has ended.
  void succeed(const Call& call, TimePoint now) const;
  void strike(const Call& call, TimePoint now);
  void eject(const Call& call, TimePoint now);
  void restore(Endpoint& endpoint) const;

 private:
  [[nodiscard]] unsigned best_usable_rank(TimePoint now) const;
  [[nodiscard]] std::string name_of(const Endpoint& endpoint) const;

  std::vector<FleetUrl> urls_;
  Random random_;
  std::vector<bool> awaited_;
  bool complete_ = false;
  std::vector<std::shared_ptr<Endpoint>> endpoints_;
};

}  // namespace sluice
