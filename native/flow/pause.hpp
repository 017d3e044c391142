#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "sample.hpp"

namespace sluice {

// Sends one probe now and then to a server that refuses everything, until one is not refused.
class Pause {
 public:
  [[nodiscard]] bool is_on() const { return is_on_; }
  // More probes have been refused than chance explains.
  [[nodiscard]] bool is_long() const { return is_on_ && probes_to_believe_ <= 0; }
  [[nodiscard]] TimePoint ready_at() const { return ready_at_; }

  void begin(const Sent& refused, const Ended& ended, double probes_to_believe, Duration first_wait) {
    // One that follows another at once takes up its waits.
    const bool follows = ended.at < since_ + last_wait_ && refused.number < probe_ + 16;
    is_on_ = true;
    since_ = ended.at;
    probes_to_believe_ = probes_to_believe;
    first_wait_ = std::max(first_wait, follows ? last_wait_ : Duration{});
    wait(refused, ended);
  }

  // Gives the length of a long pause that this request ends, or else 0.
  Duration on_send(const Sent& sent) {
    const Duration length = is_long() ? sent.at - since_ : Duration{};
    if (is_on_ && probe_ == 0) {
      probe_ = sent.number;
      ready_at_ = sent.at + patience_;
      return {};
    }
    since_ = std::exchange(is_on_, false) ? sent.at : since_;
    // The pace grows only as fast as refusals can come back, so that few are on their way if the probe was lucky.
    if (ready_at_ != kLongAgo) {
      ready_at_ = since_ + from_seconds(to_seconds(patience_) * std::log2(sent.number - probe_) / 2);
      ready_at_ = ready_at_ + patience_ < sent.at ? kLongAgo : ready_at_;
    }
    return length;
  }

  // Refusals may be slower than answers.
  void on_answer(const Sent& sent, TimePoint now) {
    if (sent.number == probe_) {
      patience_ = std::min(patience_, now - sent.at);
      ready_at_ = std::min(ready_at_, now);
    }
  }

  void on_refusal(const Sent& sent, const Ended& ended) {
    if (is_on_ && sent.number == probe_) {
      --probes_to_believe_;
      wait(sent, ended);
    }
  }

 private:
  // A job is back within seconds of an outage's end.
  static constexpr Duration kLongestWait = std::chrono::seconds(4);

  // The waits grow with the pause, so they lose a share of it. A Retry-After of one second is any shorter wait, rounded
  // up.
  void wait(const Sent& refused, const Ended& ended) {
    probe_ = 0;
    patience_ = std::min((ended.at - refused.at) * 3 / 2, kLongestWait);
    last_wait_ = std::min(std::max(first_wait_, (ended.at - since_) * 2 / 3), kLongestWait);
    ready_at_ =
        ended.at +
        std::max(last_wait_, is_long() && ended.retry_after > std::chrono::seconds(1) ? ended.retry_after : Duration{});
  }

  bool is_on_ = false;
  // When it began, or ended.
  TimePoint since_;
  TimePoint ready_at_ = kLongAgo;
  Duration first_wait_{};
  Duration last_wait_{};
  // A request that has not been refused after this long has passed.
  Duration patience_{};
  std::uint64_t probe_ = 0;
  double probes_to_believe_ = 0;
};

}  // namespace sluice
