#pragma once

#include <condition_variable>
#include <mutex>

#include "clock.hpp"

namespace sluice {

// Ends one thread's wait for any of several queues.
class Doorbell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    has_rung_ = true;
    rung_.notify_one();
  }

  // Whether it has rung.
  bool wait(Duration longest) {
    std::unique_lock lock(mutex_);
    return longest > Duration{} ? rung_.wait_for(lock, longest, [&] { return has_rung_; }) : has_rung_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  bool has_rung_ = false;
};

}  // namespace sluice
