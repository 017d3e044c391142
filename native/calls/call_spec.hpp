#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "clock.hpp"
#include "tokens.hpp"

namespace sluice {

// Whether a stream can read more rows.
enum class Input : std::uint8_t { kOpen, kHeldBack, kEnded };

// A stream, as the dispatcher sees it.
class Caller {
 public:
  // The part of startupTimeout for which a failure is doubted, where little speaks for an outage or little is lost.
  static constexpr int kShortPatience = 5;

  explicit Caller(Timeouts timeouts) : timeouts_(timeouts) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  [[nodiscard]] const Timeouts& timeouts() const { return timeouts_; }

  // Whether the model has ever served a request of this stream's form.
  [[nodiscard]] virtual bool has_scored() const = 0;
  // The same for the requests of its query, in this process.
  [[nodiscard]] virtual bool has_query_scored() const = 0;
  virtual void note_success() = 0;

  // Has the stream make this many requests beyond its prefetch, to see what the model makes of them.
  virtual void ask_for_requests(std::size_t requests) = 0;

  // How long a model that has scored nothing may refuse before it is believed. A row's error is final, while a task
  // that fails can be run again.
  [[nodiscard]] Duration grace() const { return timeouts_.startup_timeout / (keeps_bad_rows ? 1 : kShortPatience); }

  // When it leaves its rows to its substitute, if nothing has passed since this time. Refusals may be a quota's.
  [[nodiscard]] TimePoint hands_over_at(TimePoint since, bool is_refused) const {
    const Duration patience =
        is_refused && !has_peer ? timeouts_.retry_deadline : timeouts_.startup_timeout / kShortPatience;
    return has_substitute && since != kNever ? since + patience : kNever;
  }

  // Set before the first call.
  TimePoint opened_at;
  bool keeps_bad_rows = false;
  // Another stream can take its rows, so it does not wait out an outage.
  bool has_substitute = false;
  // That one's answers are as good and as cheap.
  bool has_peer = false;
  // 0 is no limit.
  unsigned max_attempts = 0;

  // The task thread keeps it up to date. Only memory holds rows back.
  std::atomic<Input> input = Input::kOpen;
  // When its task last heard that some executor gets this scorer's answers, or waits for its first one.
  std::atomic<TimePoint> job_advanced_at = kLongAgo;
  // Of all executors' answers by then: the most rows in one, and the longest that one took.
  std::atomic<std::size_t> job_largest_answer = 0;
  std::atomic<Duration> job_slowest_answer{};
  // The task waits for the calls before this position, which must therefore never wait for memory.
  std::atomic<std::uint64_t> awaited_end = 1;

 private:
  Timeouts timeouts_;
};

enum class Purpose : std::uint8_t {
  kBatch,
  // Part of a batch that came back unscored.
  kSplit,
  // A single row of a batch that failed while nothing passed. It is the likeliest to show that the model works.
  kSample,
  // One that a reply has called for. It cannot be split, and so counts as one row.
  kFollowUp,
  kMetadata,
};

// What is to be sent, and for whom.
struct CallSpec {
  std::shared_ptr<Caller> caller;
  Purpose purpose = Purpose::kBatch;
  std::uint64_t block = 0;
  std::size_t first_row = 0;
  std::size_t rows = 0;
  // The tuner's batch size when these rows were read; 0 where the user has fixed it.
  std::size_t tuned_rows = 0;
  // What its stream has set aside for the reply.
  std::size_t reply_bytes = 0;
  // The request's own guess, corrected.
  Tokens cost;
  // A job or a cursor may be known only at the URL that has named it.
  std::optional<std::size_t> url;
  // It may be sent again although a server may have acted on it.
  bool is_repeatable = true;
  // A server has begun a job for its rows. A failure must not end the task, whose next attempt would submit them again.
  bool has_job = false;

  // In the stream's order.
  static constexpr std::uint64_t position_of(std::uint64_t block, std::size_t row) { return (block << 32U) + row; }
  [[nodiscard]] std::uint64_t position() const { return position_of(block, first_row); }

  [[nodiscard]] bool is_awaited() const { return position() < caller->awaited_end; }

  [[nodiscard]] const Timeouts& timeouts() const { return caller->timeouts(); }
};

}  // namespace sluice
