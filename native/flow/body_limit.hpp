#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <mutex>
#include <utility>

namespace sluice {

// The largest body that a model is thought to take. Any thread may use it.
class BodyLimit {
 public:
  [[nodiscard]] std::size_t bytes() const { return limit_.load(std::memory_order_relaxed); }

  void on_passed(std::size_t body) {
    if (body > largest_passed_.load(std::memory_order_relaxed)) {
      largest_passed_.store(body, std::memory_order_relaxed);
    }
    if (passes_left_.load(std::memory_order_relaxed) > 0) {
      const std::scoped_lock lock(mutex_);
      if (passes_left_ == 1) {
        limit_ = kNone;
      }
      passes_left_ -= passes_left_ > 0 ? 1 : 0;
    }
  }

  // A body failed, and all of its rows passed in smaller ones. That may have been chance, so the limit is lifted after
  // a while, and after a longer one each time.
  // A failure that `may_be_load`, a refusal or a timeout, takes two, of bodies larger than any that has passed.
  void on_too_large(std::size_t body, bool may_be_load) {
    const std::scoped_lock lock(mutex_);
    if (may_be_load && (body <= largest_passed_ || std::exchange(suspected_, body) <= largest_passed_)) {
      return;
    }
    if (limit_ == kNone && body <= largest_passed_) {
      // It takes a second time, with no such body passing in between, to show that the server has changed.
      largest_passed_ = body / 2;
      return;
    }
    passes_to_lift_ *= limit_ == kNone ? 4 : 1;
    passes_left_ = passes_to_lift_;
    // A server that counts rows or tokens may refuse a body that is smaller than one it took.
    limit_ = std::clamp<std::size_t>(std::min<std::size_t>(largest_passed_, body - (body / 8)), 1, limit_);
  }

 private:
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  std::mutex mutex_;
  std::atomic<std::size_t> limit_ = kNone;
  std::atomic<std::size_t> largest_passed_ = 0;
  std::atomic<std::size_t> passes_left_ = 0;
  std::size_t suspected_ = 0;
  std::size_t passes_to_lift_ = 64;
};

}  // namespace sluice
