#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "sample.hpp"

namespace sluice {

// How many rows a request holds. A batch grows until the time that even one row takes is a small part of its own. Times
// are in seconds.
class BatchSize {
 public:
  // What else limits the job: a stated quota of requests, which larger batches go further on, or a quota that may
  // count rows.
  enum class Limit : std::uint8_t { kNone, kRequests, kUnknownQuota };

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] bool is_growing() const { return is_growing_; }
  [[nodiscard]] bool is_current(const Sent& sent) const {
    return sent.is_batch && (sent.tuned_rows == 0 || sent.tuned_rows == rows_);
  }

  void set_alone(bool is_alone) { is_alone_ = is_alone; }

  void on_answer(const Sent& sent, double latency, double timeout, Limit limit) {
    answered_ += static_cast<double>(sent.rows);
    largest_ = std::max(largest_, sent.rows);
    has_passed_ = true;
    safe_rows_ = static_cast<double>(sent.rows) * timeout / 2 / latency;
    one_row_ = sent.is_batch && sent.rows == 1 ? std::min(one_row_, latency) : one_row_;
    if (!is_current(sent) || sent.tuned_rows == 0) {
      return;
    }
    usual_ += (latency - usual_) / std::min(++answers_, 16.0);
    // One slow answer may have ended the growth by chance, so only a cut ends it for good.
    const bool is_held = limit == Limit::kUnknownQuota && (wait_ > 0 || 2 * static_cast<double>(rows_) > kFirstRows);
    const bool may_grow = sent.rows >= rows_ && answers_ >= wait_ && !is_held;
    const double step = may_grow ? step_after(latency, timeout, limit) : 1;
    is_growing_ = step >= 1.5;
    if (is_growing_) {
      set(std::round(static_cast<double>(rows_) * step));
    }
  }

  // Where executors crowd a server, each has few answers of its own to go by. A cut has shown that the size is no
  // longer safe.
  void follow_others(std::size_t answered_rows) {
    largest_ = wait_ == 0 ? std::max(largest_, answered_rows) : largest_;
    const double rows = std::min(static_cast<double>(answered_rows), safe_rows_);
    if (wait_ == 0 && rows >= static_cast<double>(rows_ + 1)) {
      set(rows);
      is_growing_ = true;
    }
  }

  void on_failure(const Sent& sent) { is_growing_ &= !is_current(sent); }

  void on_timeout(const Sent& sent) {
    safe_rows_ = 0;
    if (is_current(sent) && sent.tuned_rows > 1) {
      shrink(static_cast<double>(std::min(rows_, sent.rows)) / 2, 16);
    }
  }

  // A quota of rows has no room for a batch that is a large part of it. That shows when the server is full twice, and
  // takes only smaller ones in between. Among many executors, it is often full for other reasons.
  void on_full(const Sent& sent) {
    if (refused_ <= largest_) {
      refused_ = sent.tuned_rows > 1 ? sent.rows : 0;
      times_full_ = 0;
    }
    times_full_ += std::exchange(has_passed_, false) ? 1 : 0;
    if (refused_ > largest_ && times_full_ >= (is_alone_ ? 2U : 4U)) {
      shrink(static_cast<double>(std::exchange(refused_, 0)) / 64, 256);
    }
  }

 private:
  // What any request costs is then about 3% of its time. It also bounds a batch by the rows answered so far.
  static constexpr double kTimesOneRow = 32;
  // Up to this latency a batch grows anyway, since that saves the executor's CPU.
  static constexpr double kHarmless = 0.1;
  // Of the timeout. A little more than the queue that windows tolerate, so that larger batches take its place.
  static constexpr double kMostInCrowd = 1.0 / 3;
  // Three steps reach the thousands.
  static constexpr double kStep = 24;
  // A batch is no larger before much has been answered, or one could take most of a quota.
  static constexpr double kFirstRows = 3000;
  // Past this, nothing is gained.
  static constexpr double kMostRows = 100'000;

  [[nodiscard]] double step_after(double latency, double timeout, Limit limit) const {
    const auto rows = static_cast<double>(rows_);
    // The line through this latency and one row's. Its start counts only where it stands clear of chance.
    const double least = std::min(one_row_, latency);
    const double fixed = rows_ == 1 ? 0 : std::clamp(((rows * least) - (latency / 0.85)) / (rows - 1), 0.0, least);
    const double by_rows = std::max(latency - fixed, latency / 8);
    // Among executors, a rise in latency is as likely to come from their queue as from the rows.
    const double in_crowd = is_alone_ ? 0 : std::min(kTimesOneRow * least, kMostInCrowd * timeout);
    const double wanted = limit == Limit::kRequests ? timeout
                          : rows_ == 1              ? std::max(1.0, 2 * latency)
                                                    : std::max({kHarmless, kTimesOneRow * fixed, in_crowd});
    // A step takes at most half of the time that is safely left.
    const double left = std::clamp(2 * std::min(one_row_, timeout), timeout / 2, 0.8 * timeout) - usual_;
    const double room =
        std::max(left / 2 / (by_rows * std::max(1.0, usual_ / latency)), rows_ == 1 && left > 0 ? 1. : 0);
    return std::min({1 + ((wanted - latency) / by_rows), 1 + room, wait_ > 0 ? 2 : kStep,
                     std::clamp(answered_ / kTimesOneRow, kFirstRows, kMostRows) / rows});
  }

  void set(double rows) {
    rows_ = std::max<std::size_t>(1, static_cast<std::size_t>(rows));
    answers_ = 0;
  }

  // It grows again after `wait` answers, or twice as many as the last time.
  void shrink(double rows, double wait) {
    set(rows);
    largest_ = rows_;
    is_growing_ = false;
    wait_ = std::max(wait, 2 * wait_);
  }

  bool is_alone_ = false;
  std::size_t rows_ = 1;
  bool is_growing_ = true;
  double one_row_ = std::numeric_limits<double>::max();
  // By the last answer, so many would be in good time even if they made up all of the latency.
  double safe_rows_ = kMostRows;
  // Of this size.
  double answers_ = 0;
  double usual_ = 0;
  double wait_ = 0;
  // All rows that were answered, the most in one request, and those of a larger one that was refused.
  double answered_ = 0;
  std::size_t largest_ = 0;
  std::size_t refused_ = 0;
  unsigned times_full_ = 0;
  bool has_passed_ = false;
};

}  // namespace sluice
