#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "stream_context.hpp"

namespace sluice {

// What task threads have for a service's I/O thread.
//
// Waking that thread costs about as much as a small request. So while calls come thick and fast it looks in by itself,
// every millisecond, and a task wakes it only when much has piled up or the task has nothing else to do.
class SubmissionQueue {
 public:
  struct Submissions {
    std::vector<std::shared_ptr<StreamContext>> joins;
    std::vector<CallPtr> calls;
    std::vector<std::shared_ptr<StreamContext>> leaves;
  };

  // These four tell whether the caller must wake the I/O thread.

  bool join(std::shared_ptr<StreamContext> stream) {
    const std::scoped_lock lock(mutex_);
    waiting_.joins.push_back(std::move(stream));
    return request_wake();
  }

  bool leave(std::shared_ptr<StreamContext> stream) {
    const std::scoped_lock lock(mutex_);
    waiting_.leaves.push_back(std::move(stream));
    return request_wake();
  }

  // Empties `calls`.
  bool add(std::vector<CallPtr>& calls) {
    const std::scoped_lock lock(mutex_);
    for (CallPtr& call : calls) {
      bytes_ += call->request.body_size();
      waiting_.calls.push_back(std::move(call));
    }
    calls.clear();
    calls_.store(waiting_.calls.size(), std::memory_order_relaxed);
    return (!is_watched_ || bytes_ >= kUrgentBytes) && request_wake();
  }

  bool flush() {
    const std::scoped_lock lock(mutex_);
    return !waiting_.calls.empty() && request_wake();
  }

  [[nodiscard]] bool is_wake_pending() const { return is_wake_pending_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::size_t calls() const { return calls_.load(std::memory_order_relaxed); }

  // Swaps all into the empty `taken`. With `will_look_again`, the I/O thread promises to come back unasked.
  void take(Submissions& taken, bool will_look_again) {
    const std::scoped_lock lock(mutex_);
    std::swap(taken, waiting_);
    calls_.store(0, std::memory_order_relaxed);
    bytes_ = 0;
    is_wake_pending_.store(false, std::memory_order_relaxed);
    is_watched_ = will_look_again;
  }

 private:
  // Beyond this, the first bodies would leave the processor's cache before they are sent.
  static constexpr std::size_t kUrgentBytes = std::size_t{256} * 1024;

  bool request_wake() { return !is_wake_pending_.exchange(true, std::memory_order_relaxed); }

  std::mutex mutex_;
  Submissions waiting_;
  std::atomic<std::size_t> calls_ = 0;
  std::size_t bytes_ = 0;
  std::atomic<bool> is_wake_pending_ = false;
  bool is_watched_ = false;
};

}  // namespace sluice
