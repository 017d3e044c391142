#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <map>

#include "backoff.hpp"
#include "call.hpp"

namespace sluice {

// The calls that wait to be sent. Callers take turns, and retries go first once their time and a token have come.
class CallQueue {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool has_fresh(const Caller& caller) const;

  void push(CallPtr call);
  void push_retry(CallPtr call, TimePoint not_before);

  // Any waiting call, or null.
  [[nodiscard]] const Call* peek() const;

  // A batch that has never failed, or null.
  CallPtr pop_untried();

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
    for (Lane& lane : lanes_) {
      std::ranges::for_each(lane.calls, take);
      size_ -= std::erase(lane.calls, nullptr);
    }
  }

  void remove(const Caller& caller);

 private:
  struct Lane {
    const Caller* caller;
    std::deque<CallPtr> calls;
  };

  CallPtr pop_front(std::list<Lane>::iterator lane);

  std::list<Lane> lanes_;
  std::multimap<TimePoint, CallPtr> retries_;
  std::size_t size_ = 0;
};

}  // namespace sluice
