#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "call.hpp"
#include "doorbell.hpp"

namespace sluice {

// The calls that have come back from the I/O thread, for a stream's task thread.
class CompletionQueue {
 public:
  // Empties `calls`. Unless they are `urgent`, a waiter sleeps on until a later delivery or the end of its wait.
  void deliver(std::vector<CallPtr>& calls, bool urgent) {
    std::unique_lock lock(mutex_);
    if (!end_) {
      std::ranges::move(calls, std::back_inserter(calls_));
    }
    const bool wakes = urgent && !has_news_.exchange(true, std::memory_order_relaxed);
    const std::shared_ptr<Doorbell> bell = wakes ? bell_.lock() : nullptr;
    lock.unlock();
    if (bell) {
      bell->ring();
    }
    if (wakes) {
      arrived_.notify_one();
    }
    calls.clear();
  }

  // Ends the wait, or the next one.
  void wake() {
    std::vector<CallPtr> none;
    deliver(none, true);
  }

  // Drops what has come, and all that will. The first reason stays.
  void close(Failure reason) {
    std::vector<CallPtr> dropped;
    const std::scoped_lock lock(mutex_);
    dropped.swap(calls_);
    if (!end_) {
      end_ = std::move(reason);
    }
    has_news_ = true;
    arrived_.notify_one();
    if (const std::shared_ptr<Doorbell> bell = bell_.lock()) {
      bell->ring();
    }
  }

  // Swaps the calls into the empty `calls`. Gives the reason if the queue is closed.
  std::optional<Failure> collect(std::vector<CallPtr>& calls) {
    const std::scoped_lock lock(mutex_);
    calls.swap(calls_);
    has_news_.store(end_.has_value(), std::memory_order_relaxed);
    return end_;
  }

  // Whether there is something urgent to collect.
  bool wait(Duration longest) {
    const auto has_news = [&] { return has_news_.load(std::memory_order_relaxed); };
    if (longest > Duration{}) {
      std::unique_lock lock(mutex_);
      arrived_.wait_for(lock, longest, has_news);
    }
    return has_news();
  }

  // For a task that waits at the bell, for as long as that exists, in place of wait().
  void ring_on_news(const std::shared_ptr<Doorbell>& bell) {
    const std::scoped_lock lock(mutex_);
    bell_ = bell;
    if (has_news_) {
      bell->ring();
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::weak_ptr<Doorbell> bell_;
  std::vector<CallPtr> calls_;
  std::optional<Failure> end_;
  std::atomic<bool> has_news_ = false;
};

}  // namespace sluice
