#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace load {

using Clock = std::chrono::steady_clock;

// Each is set by `name=value`, on the command line or in `POST /settings?name=value&...`.
struct Settings {
  std::uint16_t port = 0;
  std::string certificate;  // with `key`, PEM files that turn TLS on
  std::string key;
  std::size_t width = 100;
  double request_ms = 0;
  double row_ms = 0;
  double spread = 0;              // the sigma of a log-normal factor on those times
  double straggler_ratio = 0;     // the share of requests that take 30 times as long
  double refusal_ratio = 0;       // the share that get 503
  double per_second = 0;          // any more get 429, from a bucket that holds a second's; 0 for no limit
  std::size_t workers = 0;        // requests served at once, while the others queue; 0 for no limit
  std::size_t max_in_flight = 0;  // any more get 429; 0 for no limit
  double fault_ratio = 0;         // shared evenly among the four faults
  std::size_t padding = 0;        // blanks after each reply's body, which JSON allows

  // Throws std::invalid_argument.
  void set(std::string_view assignment);
};

enum class Outcome : std::uint8_t { kScores, kBadRequest, kTooMany, kUnavailable, kHangUp, kTruncate, kStall };

// Decides what becomes of each request, and when. It waits instead of working, so a slow model costs no CPU.
class Model {
 public:
  Settings settings;

  // After kScores the request is in flight, until `finish`.
  Outcome admit(std::size_t rows);
  Clock::time_point ready_at(std::size_t rows, Clock::time_point now);
  void finish() { --in_flight_; }

  [[nodiscard]] bool takes_time() const { return settings.request_ms > 0 || settings.row_ms > 0; }

  // Totals as JSON.
  [[nodiscard]] std::string stats() const;

 private:
  bool has_quota();

  double quota_used_ = 0;
  Clock::time_point quota_counted_at_;
  std::vector<Clock::time_point> free_at_;
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): every run meets the same faults
  std::size_t in_flight_ = 0;
  std::size_t peak_in_flight_ = 0;
  std::size_t requests_ = 0;
  std::size_t rows_ = 0;
  std::size_t rejected_ = 0;
  std::size_t faults_ = 0;
};

}  // namespace load
