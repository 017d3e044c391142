#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "mailbox.hpp"

namespace sluice {

// What task threads have for a service's I/O thread.
//
// Waking that thread costs about as much as a small request. So while calls come thick and fast it looks in by itself,
// every millisecond, and a task wakes it only when much has piled up or the task has nothing else to do.
class Inbox {
 public:
  struct Post {
    std::vector<std::shared_ptr<Mailbox>> joins;
    std::vector<CallPtr> calls;
    std::vector<std::shared_ptr<Mailbox>> leaves;
  };

  // These four tell whether the caller must wake the I/O thread.

  bool join(std::shared_ptr<Mailbox> stream) {
    const std::scoped_lock lock(mutex_);
    post_.joins.push_back(std::move(stream));
    return ring();
  }

  bool leave(std::shared_ptr<Mailbox> stream) {
    const std::scoped_lock lock(mutex_);
    post_.leaves.push_back(std::move(stream));
    return ring();
  }

  bool add(CallPtr call) {
    const std::scoped_lock lock(mutex_);
    bytes_ += call->request->body_size();
    post_.calls.push_back(std::move(call));
    calls_.store(post_.calls.size(), std::memory_order_relaxed);
    return (!is_watched_ || bytes_ >= kUrgentBytes) && ring();
  }

  bool flush() {
    const std::scoped_lock lock(mutex_);
    return !post_.calls.empty() && ring();
  }

  [[nodiscard]] bool has_rung() const { return has_rung_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::size_t calls() const { return calls_.load(std::memory_order_relaxed); }

  // Swaps all into the empty `post`. With `will_look_again`, the I/O thread promises to come back unasked.
  void take(Post& post, bool will_look_again) {
    const std::scoped_lock lock(mutex_);
    std::swap(post, post_);
    calls_.store(0, std::memory_order_relaxed);
    bytes_ = 0;
    has_rung_.store(false, std::memory_order_relaxed);
    is_watched_ = will_look_again;
  }

 private:
  // Beyond this, the first bodies would leave the processor's cache before they are sent.
  static constexpr std::size_t kUrgentBytes = std::size_t{256} * 1024;

  bool ring() { return !has_rung_.exchange(true, std::memory_order_relaxed); }

  std::mutex mutex_;
  Post post_;
  std::atomic<std::size_t> calls_ = 0;
  std::size_t bytes_ = 0;
  std::atomic<bool> has_rung_ = false;
  bool is_watched_ = false;
};

}  // namespace sluice
