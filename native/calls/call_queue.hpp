#pragma once

#include <algorithm>
#include <boost/container/devector.hpp>
#include <cstddef>
#include <list>
#include <map>

#include "backoff.hpp"
#include "call.hpp"

namespace sluice {

// The calls that wait to be sent. Callers take turns, and retries go first once their time and a token have come.
class CallQueue {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  // Those that have never been sent, and may go to any endpoint.
  [[nodiscard]] std::size_t untried() const { return untried_; }
  [[nodiscard]] std::size_t retries() const { return retries_.size(); }
  [[nodiscard]] bool has_fresh(const Caller& caller) const;

  void push(CallPtr call);
  void push_retry(CallPtr call, TimePoint not_before);

  // Any waiting call, or null.
  [[nodiscard]] const Call* peek() const;

  // A call that has never been sent, or null. The second gives the likeliest to pass where the last ones have failed:
  // a single row that was set apart for that, or else any, since bad rows come in runs.
  CallPtr pop_untried() { return pop_nth(&is_untried, 0); }
  CallPtr pop_sample(Random& random);

  // Null if none may be sent now.
  CallPtr pop(RetryBudget& budget, TimePoint now);

  // When pop() may next give a retry.
  [[nodiscard]] TimePoint next_retry(const RetryBudget& budget, TimePoint now) const;

  // Calls `take` with each call, and forgets those that it moves from or resets. Retries come first, so that of calls
  // which expire together, one with attempts to tell of ends the stream.
  template <typename Take>
  void sift(const Take& take) {
    for (auto& [time, call] : retries_) {
      take(call);
    }
    size_ -= std::erase_if(retries_, [](const auto& retry) { return retry.second == nullptr; });
    untried_ = 0;
    for (Lane& lane : lanes_) {
      std::ranges::for_each(lane.calls, take);
      const auto taken = std::remove(lane.calls.begin(), lane.calls.end(), nullptr);
      size_ -= lane.calls.end() - taken;
      lane.calls.erase(taken, lane.calls.end());
      untried_ += std::ranges::count_if(lane.calls, &is_untried);
    }
  }

  void remove(const Caller& caller);

 private:
  struct Lane {
    const Caller* caller;
    boost::container::devector<CallPtr> calls;
  };

  static bool is_untried(const CallPtr& call) {
    return call->state().attempts == 0 && call->spec.rows > 0 && !call->spec.url;
  }

  CallPtr pop_nth(bool (*is_wanted)(const CallPtr&), std::size_t nth);
  CallPtr pop_front(std::list<Lane>::iterator lane);

  std::list<Lane> lanes_;
  std::multimap<TimePoint, CallPtr> retries_;
  std::size_t size_ = 0;
  std::size_t untried_ = 0;
};

}  // namespace sluice
