#pragma once

#include <algorithm>
#include <cstddef>

#include "backoff.hpp"
#include "call_spec.hpp"

namespace sluice {

// How much one host that rows have named is sent, and when it is given up.
class HostHealth {
 public:
  // As many connections as a browser opens, and a few more.
  static constexpr std::size_t kPoliteLimit = 8;

  [[nodiscard]] std::size_t limit(std::size_t most) const { return std::min(static_cast<std::size_t>(limit_), most); }
  [[nodiscard]] TimePoint resumes_at() const { return resumes_at_; }
  // Its rows fail unsent meanwhile.
  [[nodiscard]] bool is_down(TimePoint now) const { return now < down_until_; }

  // Any reply that comes from a server at work, a 404 too.
  void on_answer(std::size_t most) {
    limit_ = std::min(limit_ + (has_refused_ ? 1 / (limit_ * limit_) : 1), static_cast<double>(most));
    has_answered_ = true;
    failures_ = pauses_ = failed_connects_ = 0;
    failing_since_ = kNever;
    down_until_ = kLongAgo;
  }

  void on_told_to_wait(Duration wait, TimePoint sent_at, const Timeouts& timeouts, Random& random, TimePoint now) {
    has_answered_ = has_refused_ = true;
    slow_down(sent_at, random, now);
    resumes_at_ = std::max(resumes_at_, now + std::min(wait, timeouts.retry_deadline));
    if (now + wait >= failing_since_ + timeouts.retry_deadline) {
      give_up(sent_at, timeouts, now);
    }
  }

  // No connection to one of its `addresses`, which are tried in turn, or none was found.
  void on_unreachable(std::size_t addresses, TimePoint sent_at, const Timeouts& timeouts, Random& random,
                      TimePoint now) {
    constexpr unsigned kFewestTries = 2;
    constexpr unsigned kFirstTries = 3;
    constexpr std::size_t kMostAddresses = 4;
    failed_connects_ += addresses > 0 && sent_at >= slowed_at_ ? 1 : 0;
    slow_down(sent_at, random, now);
    if (pauses_ < kFewestTries || failed_connects_ < std::min(addresses, kMostAddresses)) {
      return;
    }
    const Duration time = now - failing_since_;
    if (has_answered_ ? pauses_ >= kFirstTries && time >= timeouts.startup_timeout
                      : pauses_ >= kFirstTries || time >= timeouts.startup_timeout / Caller::kShortPatience) {
      give_up(sent_at, timeouts, now);
    }
  }

  // A timeout, a broken connection or a gateway's error. One URL may draw those by itself, so several rows must.
  void on_failure(bool is_new_row, TimePoint sent_at, const Timeouts& timeouts, TimePoint now) {
    constexpr unsigned kRowsToGiveUp = 4;
    failing_since_ = std::min(failing_since_, std::max(sent_at, now - timeouts.request_timeout));
    failures_ += is_new_row ? 1 : 0;
    if (failures_ >= kRowsToGiveUp && now - failing_since_ >= timeouts.startup_timeout) {
      give_up(sent_at, timeouts, now);
    }
  }

  // It is tried again after a while, which is longer where trying takes long.
  void give_up(TimePoint sent_at, const Timeouts& timeouts, TimePoint now) {
    down_until_ = std::max(now + std::max(timeouts.startup_timeout, 4 * (now - sent_at)), resumes_at_);
  }

 private:
  // Requests that fail together are one event.
  void slow_down(TimePoint sent_at, Random& random, TimePoint now) {
    constexpr Duration kFirstPause = std::chrono::milliseconds(100);
    constexpr Duration kLongestPause = std::chrono::seconds(5);
    failing_since_ = std::min(failing_since_, sent_at);
    if (sent_at >= slowed_at_) {
      slowed_at_ = now;
      limit_ = std::max(limit_ / 2, 1.0);
      resumes_at_ = std::max(resumes_at_, now + backoff(++pauses_, kFirstPause, kLongestPause, random));
    }
  }

  // Hosts that hang must not take all the slots.
  double limit_ = 2;
  bool has_answered_ = false;
  bool has_refused_ = false;
  // These four are since its last answer.
  unsigned failures_ = 0;
  unsigned pauses_ = 0;
  unsigned failed_connects_ = 0;
  TimePoint failing_since_ = kNever;
  TimePoint slowed_at_ = kLongAgo;
  TimePoint resumes_at_ = kLongAgo;
  TimePoint down_until_ = kLongAgo;
};

}  // namespace sluice
