#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "completion_queue.hpp"
#include "credentials.hpp"
#include "limiter.hpp"
#include "model.hpp"

namespace sluice {

// The part of a stream that the I/O thread knows.
class StreamContext final : public Caller {
 public:
  struct Settings {
    Timeouts timeouts;
    Limits limits;
    std::size_t max_reply_bytes = 0;
    std::shared_ptr<Model> model;
    std::shared_ptr<RequestProfile> profile;
    std::shared_ptr<std::atomic<bool>> has_query_scored;
    // Null if the stream has no headers of its own.
    std::shared_ptr<Credentials> credentials;
    // Names the scorer, if it has a budget.
    std::string budget;
    bool logs_attempts = false;
  };

  // Written by the I/O thread alone.
  struct Counters {
    std::atomic<std::int64_t> requests = 0;
    std::atomic<std::int64_t> retries = 0;
    std::atomic<std::int64_t> bytes_sent = 0;
    std::atomic<std::int64_t> bytes_received = 0;
    std::atomic<std::int64_t> request_nanos = 0;
  };

  explicit StreamContext(Settings settings) : Caller(settings.timeouts), settings_(std::move(settings)) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }
  Counters& counters() { return counters_; }
  CompletionQueue& completions() { return completions_; }

  // The status 0 stands for no reply.
  void count_status(unsigned status) {
    const std::scoped_lock lock(statuses_mutex_);
    ++statuses_[status];
  }

  [[nodiscard]] std::map<unsigned, std::int64_t> statuses() const {
    const std::scoped_lock lock(statuses_mutex_);
    return statuses_;
  }

  [[nodiscard]] bool has_scored() const override { return settings_.profile->has_scored; }
  [[nodiscard]] bool has_query_scored() const override { return *settings_.has_query_scored; }

  void note_success() override {
    settings_.profile->has_scored.store(true, std::memory_order_relaxed);
    settings_.has_query_scored->store(true, std::memory_order_relaxed);
  }

  void ask_for_batches(std::size_t batches) override {
    if (input != Input::kEnded && batches > batches_wanted) {
      batches_wanted = batches;
      completions_.wake();
    }
  }

  // The task thread counts them down.
  std::atomic<std::size_t> batches_wanted = 0;
  // The first batch that the task has not taken.
  std::atomic<std::uint64_t> oldest_batch = 0;

 private:
  Settings settings_;
  Counters counters_;
  CompletionQueue completions_;
  mutable std::mutex statuses_mutex_;
  std::map<unsigned, std::int64_t> statuses_;
};

inline StreamContext& stream_of(const Call& call) { return static_cast<StreamContext&>(*call.spec.caller); }

}  // namespace sluice
