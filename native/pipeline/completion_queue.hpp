#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "call.hpp"

namespace sluice {

// The calls that have come back from the I/O thread, for a stream's task thread.
class CompletionQueue {
 public:
  // Without `wake`, a waiter sleeps on until a later delivery or the end of its wait.
  void deliver(CallPtr call, bool wake) {
    std::unique_lock lock(mutex_);
    if (!end_) {
      calls_.push_back(std::move(call));
    }
    if (wake && std::exchange(is_awaited_, false)) {
      lock.unlock();
      arrived_.notify_one();
    }
  }

  // Ends the wait, or the next one.
  void wake() {
    const std::scoped_lock lock(mutex_);
    is_woken_ = true;
    arrived_.notify_one();
  }

  // Drops what has come, and all that will. The first reason stays.
  void close(Failure reason) {
    std::vector<CallPtr> dropped;
    const std::scoped_lock lock(mutex_);
    dropped.swap(calls_);
    if (!end_) {
      end_ = std::move(reason);
    }
    arrived_.notify_one();
  }

  // Swaps the calls into the empty `calls`. Gives the reason if the queue is closed.
  std::optional<Failure> collect(std::vector<CallPtr>& calls) {
    const std::scoped_lock lock(mutex_);
    calls.swap(calls_);
    is_woken_ = false;
    return end_;
  }

  // Whether there is something to collect.
  bool wait(Duration longest) {
    const auto has_news = [&] { return !calls_.empty() || end_ || is_woken_; };
    std::unique_lock lock(mutex_);
    if (longest > Duration{}) {
      is_awaited_ = true;
      arrived_.wait_for(lock, longest, has_news);
      is_awaited_ = false;
    }
    return has_news();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<CallPtr> calls_;
  std::optional<Failure> end_;
  bool is_awaited_ = false;
  bool is_woken_ = false;
};

}  // namespace sluice
