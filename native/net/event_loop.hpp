#pragma once

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "asio.hpp"

namespace sluice {

// An io_context whose handlers run on one thread at a time.
//
// Waking a thread costs more than a small request, and a body sent from another core has to cross caches. So while
// tasks come by more than once a millisecond they take turns at the loop, and its own thread stands by. It takes over
// when they stay away, or as soon as one of them sleeps.
class EventLoop {
 public:
  explicit EventLoop(std::function<void(const std::string&)> on_crash) : on_crash_(std::move(on_crash)) {}

  asio::io_context& context() { return context_; }

  // For the loop's own thread, until the context is stopped.
  void serve() {
    while (!context_.stopped()) {
      {
        const std::scoped_lock turn(turn_);
        guard([&] {
          while (context_.run_one() != 0 && !tasks_run_loop()) {
          }
          context_.poll();
        });
      }
      std::unique_lock lock(standby_);
      while (tasks_run_loop()) {
        recalled_.wait_for(lock, kHandoverDelay);
      }
    }
  }

  void help() {
    note_visit();
    if (const std::unique_lock turn(turn_, std::try_to_lock); turn) {
      guard([&] { do_ready_work(); });
    }
  }

  void await(const std::function<bool(Duration)>& wait, Duration longest) {
    note_visit();
    bool has_news = false;
    if (const std::unique_lock turn(turn_, std::try_to_lock); turn) {
      guard([&] {
        has_news = wait({}) || context_.run_one_for(kHandoverDelay) != 0;
        do_ready_work();
      });
    }
    if (!has_news) {
      count_sleepers(1);
      recalled_.notify_one();
      wait(longest);
      count_sleepers(-1);
    }
  }

 private:
  static constexpr Duration kHandoverDelay = std::chrono::milliseconds(1);

  // Other tasks can keep the loop busy for ever, and this one has its own rows, and a kill, to look after.
  static constexpr int kMostHandlers = 256;

  void do_ready_work() {
    for (int done = 0; done < kMostHandlers && context_.poll_one() != 0; ++done) {
    }
  }

  void note_visit() {
    const TimePoint now = TimePoint::clock::now();
    if (visited_at_.exchange(now) > now - kHandoverDelay) {
      busy_until_ = now + kHandoverDelay;
    }
  }

  void count_sleepers(int change) {
    const std::scoped_lock lock(standby_);
    sleepers_ += change;
  }

  [[nodiscard]] bool tasks_run_loop() const { return sleepers_ == 0 && TimePoint::clock::now() < busy_until_.load(); }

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

  asio::io_context context_{1};
  asio::executor_work_guard<Executor> work_ = asio::make_work_guard(context_);
  std::function<void(const std::string&)> on_crash_;
  std::mutex turn_;
  std::mutex standby_;
  std::condition_variable recalled_;
  std::atomic<int> sleepers_ = 0;
  std::atomic<TimePoint> visited_at_;
  std::atomic<TimePoint> busy_until_;
};

}  // namespace sluice
