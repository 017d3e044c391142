#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "completion_queue.hpp"
#include "credentials.hpp"
#include "error_table.hpp"
#include "user_limits.hpp"
#include "wire.hpp"

namespace sluice {

// The part of a model that the I/O thread knows, and keeps up to date for the tasks.
struct ModelStatus {
  std::vector<wire::UrlT> urls;
  std::atomic<std::size_t> batch_rows = 1;
  std::atomic<bool> is_sizing_batches = true;
  std::atomic<std::size_t> concurrency = 1;
  std::atomic<std::size_t> calls = 0;
  std::atomic<std::size_t> in_flight = 0;
  std::atomic<std::size_t> streams = 0;

  [[nodiscard]] bool has_url_column() const { return urls.front().host.empty(); }
};

// The part of a stream that the I/O thread knows.
class StreamContext final : public Caller {
 public:
  struct Settings {
    Timeouts timeouts;
    Limits limits;
    std::size_t max_reply_bytes = 0;
    std::shared_ptr<ModelStatus> model;
    // Shared with the streams of the same form, and with those of the same query.
    std::shared_ptr<std::atomic<bool>> has_scored;
    std::shared_ptr<std::atomic<bool>> has_query_scored;
    // Null if the stream has no headers of its own.
    std::shared_ptr<Credentials> credentials;
    // Names the scorer, if it has a budget.
    std::string budget;
    Prices prices;
    bool logs_attempts = false;
    bool is_alone = false;
  };

  // Written by the I/O thread alone.
  struct Counters {
    std::atomic<std::int64_t> requests = 0;
    std::atomic<std::int64_t> retries = 0;
    std::atomic<std::int64_t> bytes_sent = 0;
    std::atomic<std::int64_t> bytes_received = 0;
    std::atomic<std::int64_t> request_nanos = 0;
    // The most rows in a request that was answered, and the longest that one took.
    std::atomic<std::int64_t> largest_answer = 0;
    std::atomic<std::int64_t> slowest_answer_nanos = 0;
    // A server has kept some request for as long as a connection may take.
    std::atomic<bool> is_any_held = false;
    // A status has three digits, and 0 stands for no reply.
    std::array<std::atomic<std::int64_t>, 1000> statuses{};
  };

  explicit StreamContext(Settings settings) : Caller(settings.timeouts), settings_(std::move(settings)) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }
  Counters& counters() { return counters_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  CompletionQueue& completions() { return completions_; }

  [[nodiscard]] bool has_scored() const override { return *settings_.has_scored; }
  [[nodiscard]] bool has_query_scored() const override { return *settings_.has_query_scored; }

  void note_success() override {
    if (!has_query_scored()) {
      *settings_.has_scored = true;
      *settings_.has_query_scored = true;
    }
  }

  void ask_for_requests(std::size_t requests) override {
    if (input != Input::kEnded && requests > requests_wanted) {
      requests_wanted = requests;
      completions_.wake();
    }
  }

  // Set before the first call.
  ErrorTable errors;
  // The task thread counts them down.
  std::atomic<std::size_t> requests_wanted = 0;

 private:
  Settings settings_;
  CompletionQueue completions_;
  Counters counters_;
};

inline StreamContext& stream_of(const Call& call) { return static_cast<StreamContext&>(*call.spec.caller); }

}  // namespace sluice
