#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"
#include "host_health.hpp"

namespace sluice {

// The Dispatcher's counterpart for calls that go to a host which a row or a reply has named. Such hosts have nothing in
// common, so each has its own queue, limit and health, and no failure here ends a stream.
class HostDispatcher {
 public:
  struct Lookup {
    std::size_t number;
    std::string name;
  };

  HostDispatcher(std::size_t most_concurrency, Duration resolve_interval, std::uint32_t seed);

  // The user's, or 0.
  void fix_concurrency(std::size_t concurrency) { fixed_concurrency_ = concurrency; }
  // For all hosts together.
  [[nodiscard]] std::size_t concurrency() const { return fixed_concurrency_ != 0 ? fixed_concurrency_ : most_; }

  [[nodiscard]] bool is_in_use() const { return !hosts_.empty() || !delayed_.empty(); }
  [[nodiscard]] std::size_t slots() const { return in_flight_; }
  [[nodiscard]] std::size_t waiting() const { return waiting_; }
  [[nodiscard]] std::size_t calls() const { return in_flight_ + waiting_ + delayed_.size(); }
  // Without most of those that wait for their own host, since later rows may be for others.
  [[nodiscard]] std::size_t busy_calls() const;

  // These two are for the caller to see to.
  std::vector<CallPtr>& settled() { return settled_; }
  std::vector<Lookup> take_lookups() { return std::exchange(lookups_, {}); }
  [[nodiscard]] bool has_news() const { return !settled_.empty() || !lookups_.empty(); }
  [[nodiscard]] TimePoint next_wake() const;

  // As in the Dispatcher.
  void add(CallPtr call, TimePoint now);
  CallPtr next(TimePoint now);
  void finish(CallPtr call, TimePoint now);
  // withdraw() must follow.
  void abandon(const Call& call);
  void resume(TimePoint now);
  void withdraw(const Caller& caller, TimePoint now);

  // In place of next() while memory is short, which only the rows that a task waits for can free.
  CallPtr next_awaited(bool ignores_slots, TimePoint now);

  // The lookup may be another dispatcher's.
  void on_resolved(std::size_t number, std::vector<std::string> ips, const std::string& problem, TimePoint now);

 private:
  struct Host {
    std::size_t number = 0;
    std::string origin;
    wire::UrlT url;
    HostHealth health;
    // That of its last failure.
    Cause cause;
    // Of the last call that came for it.
    Timeouts timeouts;
    std::size_t most = HostHealth::kPoliteLimit;

    // An attempt points to its address, so none is dropped.
    std::set<Address> known;
    // The one to try first is in front.
    std::deque<const Address*> addresses;
    TimePoint asked_at = kLongAgo;
    bool awaits_lookup = false;

    std::deque<CallPtr> waiting;
    std::size_t in_flight = 0;
    bool is_ready = false;
    TimePoint review_at = kNever;
    std::optional<std::list<Host*>::iterator> idle_place;
  };

  // One stream's waiting calls, by their positions. Those that its task waits for are in front.
  struct Line {
    const Caller* caller = nullptr;
    std::multimap<std::uint64_t, std::pair<const Call*, Host*>> calls;
  };

  Host& host_of(const Call& call);
  Line& line_of(const Call& call);
  CallPtr take(Host& host, const std::deque<CallPtr>::iterator& place);
  // At once, or when its turn comes.
  void look_up(Host& host, TimePoint now);
  void start_lookups(TimePoint now);
  // Moves a host on after any change: to a lookup, a pause, its turn, or the idle ones.
  void review(Host& host, TimePoint now);
  void review_at(Host& host, TimePoint time);
  [[nodiscard]] static bool can_send(const Host& host, TimePoint now);
  // Null if the call is settled instead.
  CallPtr start(Host& host, const std::deque<CallPtr>::iterator& place, TimePoint now);
  void learn_from(const Call& call, Host& host, TimePoint now);
  void settle_unsent(CallPtr call, const Host& host, Cause cause, bool is_final, TimePoint now);

  std::size_t most_;
  std::size_t fixed_concurrency_ = 0;
  Duration resolve_interval_;
  Random random_;

  // By origin.
  std::map<std::string, Host> hosts_;
  std::map<std::size_t, Host*> being_looked_up_;
  // By the host's number: when each stops counting, if it has not ended. Its host may be forgotten before.
  std::map<std::size_t, TimePoint> open_lookups_;
  std::deque<Host*> awaiting_lookup_;
  std::vector<Line> lines_;
  // They take turns.
  std::deque<Host*> ready_;
  // The longest idle is in front.
  std::list<Host*> idle_;
  std::multimap<TimePoint, std::string> reviews_;
  std::multimap<TimePoint, CallPtr> delayed_;
  std::size_t waiting_ = 0;
  std::size_t in_flight_ = 0;

  std::vector<CallPtr> settled_;
  std::vector<Lookup> lookups_;
};

}  // namespace sluice
