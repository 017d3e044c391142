#include "call_queue.hpp"

#include <algorithm>
#include <utility>

namespace sluice {

bool CallQueue::has_fresh(const Caller& caller) const {
  const auto lane = std::ranges::find(lanes_, &caller, &Lane::caller);
  return lane != lanes_.end() && !lane->calls.empty();
}

void CallQueue::push(CallPtr call) {
  auto lane = std::ranges::find(lanes_, call->spec.caller.get(), &Lane::caller);
  if (lane == lanes_.end()) {
    lane = lanes_.insert(lanes_.begin(), Lane{call->spec.caller.get(), {}});
  }
  // Earlier rows go first, since an ordered stream's output waits for them.
  const auto position = [](const CallPtr& each) { return each->spec.position(); };
  const bool is_last = lane->calls.empty() || position(lane->calls.back()) <= position(call);
  const auto place = is_last ? lane->calls.end() : std::ranges::upper_bound(lane->calls, position(call), {}, position);
  untried_ += is_untried(call) ? 1 : 0;
  lane->calls.insert(place, std::move(call));
  ++size_;
}

void CallQueue::push_retry(CallPtr call, TimePoint not_before) {
  retries_.emplace(not_before, std::move(call));
  ++size_;
}

const Call* CallQueue::peek() const {
  for (const Lane& lane : lanes_) {
    if (!lane.calls.empty()) {
      return lane.calls.front().get();
    }
  }
  return retries_.empty() ? nullptr : retries_.begin()->second.get();
}

CallPtr CallQueue::pop(RetryBudget& budget, TimePoint now) {
  if (!retries_.empty() && retries_.begin()->first <= now && budget.spend(now)) {
    --size_;
    return std::move(retries_.extract(retries_.begin()).mapped());
  }
  return pop_front(std::ranges::find_if(lanes_, [](const Lane& each) { return !each.calls.empty(); }));
}

CallPtr CallQueue::pop_sample(Random& random) {
  CallPtr sample =
      pop_nth([](const CallPtr& call) { return is_untried(call) && call->spec.purpose == Purpose::kSample; }, 0);
  return sample || untried_ == 0 ? std::move(sample) : pop_nth(&is_untried, random() % untried_);
}

CallPtr CallQueue::pop_nth(bool (*is_wanted)(const CallPtr&), std::size_t nth) {
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    const auto found =
        std::ranges::find_if(lane->calls, [&](const CallPtr& call) { return is_wanted(call) && nth-- == 0; });
    if (found != lane->calls.end()) {
      std::rotate(lane->calls.begin(), found, found + 1);
      return pop_front(lane);
    }
  }
  return nullptr;
}

CallPtr CallQueue::pop_front(std::list<Lane>::iterator lane) {
  if (lane == lanes_.end()) {
    return nullptr;
  }
  CallPtr call = std::move(lane->calls.front());
  lane->calls.pop_front();
  if (!lane->calls.empty()) {
    prefetch(*lane->calls.front());
  }
  lanes_.splice(lanes_.end(), lanes_, lane);
  untried_ -= is_untried(call) ? 1 : 0;
  --size_;
  return call;
}

TimePoint CallQueue::next_retry(const RetryBudget& budget, TimePoint now) const {
  if (retries_.empty()) {
    return kNever;
  }
  const TimePoint next = retries_.begin()->first > now ? retries_.begin()->first : budget.next_token();
  return next > now ? next : kNever;
}

void CallQueue::remove(const Caller& caller) {
  sift([&](CallPtr& call) {
    if (call->spec.caller.get() == &caller) {
      call.reset();
    }
  });
  lanes_.remove_if([&](const Lane& lane) { return lane.caller == &caller; });
}

}  // namespace sluice
