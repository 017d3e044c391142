#pragma once

#include <atomic>
#include <boost/asio/config.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "asio.hpp"

namespace sluice {

// An io_context whose handlers run on one thread at a time.
//
// Waking a thread costs more than a small request, and a body sent from another core has to cross caches. So while
// tasks come by more than once a millisecond, they run the loop as they wait, and its own thread stands by. That thread
// takes over when they stay away for a millisecond, when the loop is idle for as long, or as soon as one of them
// sleeps.
class EventLoop {
 public:
  explicit EventLoop(std::function<void(const std::string&)> on_crash) : on_crash_(std::move(on_crash)) {}

  asio::io_context& context() { return context_; }

  // For the loop's own thread, until the context is stopped.
  void serve() {
    while (!context_.stopped()) {
      is_wanted_back_ = true;
      if (is_with_task_) {
        guard([&] { asio::post(context_, [] {}); });
      }
      {
        const std::scoped_lock turn(turn_);
        is_wanted_back_ = false;
        guard([&] {
          while (run_one() && !tasks_are_near()) {
          }
          context_.poll();
        });
      }
      stand_by();
    }
  }

  void help() {
    note_visit();
    if (const std::unique_lock turn(turn_, std::try_to_lock); turn) {
      guard([&] {
        for (int done = 0; done < kMostHandlers && context_.poll_one() != 0; ++done) {
        }
      });
    }
  }

  void await(const std::function<bool(Duration)>& wait, Duration longest) {
    const TimePoint start = note_visit();
    if (const std::unique_lock turn(turn_, std::try_to_lock); turn) {
      is_with_task_ = true;
      guard([&] { work_until_news(wait, start + longest); });
      const bool is_recalled = is_wanted_back_;
      busy_until_ = is_recalled ? kLongAgo : TimePoint::clock::now() + kHandoverDelay;
      is_with_task_ = false;
      if (!is_recalled) {
        return;
      }
    }
    if (!wait({})) {
      count_sleepers(1);
      recalled_.notify_one();
      wait(longest);
      count_sleepers(-1);
    }
  }

 private:
  static constexpr Duration kHandoverDelay = std::chrono::milliseconds(1);
  static constexpr int kHandlersForEachLookAtTheClock = 16;
  // Other tasks can keep the loop busy for ever, and this one has its own rows, and a kill, to look after.
  static constexpr int kMostHandlers = 256;

  bool run_one() {
    handled_.store(handled_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return context_.run_one() != 0;
  }

  // It waits without a timeout, which would cost more than a request. The loop's own thread ends a wait that lasts.
  void work_until_news(const std::function<bool(Duration)>& wait, TimePoint until) {
    for (int done = 0; !is_wanted_back_ && !wait({}); ++done) {
      if (!run_one() || (done % kHandlersForEachLookAtTheClock == 0 && TimePoint::clock::now() >= until)) {
        break;
      }
    }
  }

  void stand_by() {
    std::unique_lock lock(standby_);
    for (std::int64_t seen = -1; tasks_are_near() || (sleepers_ == 0 && is_with_task_ && handled_ != seen);) {
      seen = handled_;
      recalled_.wait_for(lock, kHandoverDelay);
    }
  }

  TimePoint note_visit() {
    const TimePoint now = TimePoint::clock::now();
    if (visited_at_.exchange(now) > now - kHandoverDelay) {
      busy_until_ = now + kHandoverDelay;
    }
    return now;
  }

  void count_sleepers(int change) {
    const std::scoped_lock lock(standby_);
    sleepers_ += change;
  }

  [[nodiscard]] bool tasks_are_near() const { return sleepers_ == 0 && TimePoint::clock::now() < busy_until_.load(); }

  template <typename Work>
  void guard(const Work& work) noexcept {
    try {
      try {
        work();
      } catch (const std::exception& error) {
        on_crash_(error.what());
      }
    } catch (...) {
      // Out of memory even for the report. The process must live on, and the streams' timeouts will end them.
    }
  }

  // Only whoever has the turn touches a socket, so those need no locks. A read that has emptied one is not followed by
  // another in vain: see Channel::look_for_close().
  asio::io_context context_{asio::config_from_string(
      "scheduler.concurrency_hint=1\nreactor.io_locking=0\nreactor.reset_edge_on_partial_read=1")};
  asio::executor_work_guard<Executor> work_ = asio::make_work_guard(context_);
  std::function<void(const std::string&)> on_crash_;
  std::mutex turn_;
  std::mutex standby_;
  std::condition_variable recalled_;
  std::atomic<int> sleepers_ = 0;
  std::atomic<std::int64_t> handled_ = 0;
  std::atomic<bool> is_with_task_ = false;
  std::atomic<bool> is_wanted_back_ = false;
  std::atomic<TimePoint> visited_at_;
  std::atomic<TimePoint> busy_until_;
};

}  // namespace sluice
