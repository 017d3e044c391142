#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "call.hpp"
#include "credentials.hpp"
#include "model.hpp"

namespace sluice {

// The limits that a stream's user has set; 0 for none. Among open streams the smallest wins.
struct Limits {
  std::size_t concurrency = 0;
  double requests_per_second = 0;
  double rows_per_second = 0;
  bool is_leased = false;
};

// The part of a stream that the I/O thread knows: its settings, its counters, and the calls that have come back.
class Mailbox final : public Caller {
 public:
  struct Settings {
    Patience patience;
    Limits limits;
    std::size_t max_reply_bytes = 0;
    std::shared_ptr<Model> model;
    std::shared_ptr<Experience> experience;
    // Null if the stream has no headers of its own.
    std::shared_ptr<Credentials> credentials;
  };

  // Written by the I/O thread alone.
  struct Counters {
    std::atomic<std::int64_t> requests = 0;
    std::atomic<std::int64_t> retries = 0;
    std::atomic<std::int64_t> bytes_sent = 0;
    std::atomic<std::int64_t> bytes_received = 0;
    std::atomic<std::int64_t> request_nanos = 0;
  };

  explicit Mailbox(Settings settings) : Caller(settings.patience), settings_(std::move(settings)) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }
  Counters& counters() { return counters_; }

  [[nodiscard]] std::shared_ptr<const Request> known_good() const override {
    return settings_.experience->known_good();
  }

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

  // Swaps the calls into the empty `calls`. Gives the reason if the mailbox is closed.
  std::optional<Failure> collect(std::vector<CallPtr>& calls) {
    const std::scoped_lock lock(mutex_);
    calls.swap(calls_);
    return end_;
  }

  // Whether there is something to collect.
  bool wait(Duration longest) {
    const auto has_news = [&] { return !calls_.empty() || end_; };
    std::unique_lock lock(mutex_);
    if (longest > Duration{}) {
      is_awaited_ = true;
      arrived_.wait_for(lock, longest, has_news);
      is_awaited_ = false;
    }
    return has_news();
  }

 private:
  Settings settings_;
  Counters counters_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<CallPtr> calls_;
  std::optional<Failure> end_;
  bool is_awaited_ = false;
};

}  // namespace sluice
