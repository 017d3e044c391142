#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "batch_size.hpp"
#include "rate_meter.hpp"
#include "window.hpp"

namespace sluice {

// Follows a server's latency: first with the batch size, and then with the window. Times are in seconds.
class LatencyControl {
 public:
  explicit LatencyControl(std::size_t most_concurrency) : window_(most_concurrency) {}

  [[nodiscard]] std::size_t slots() const {
    return static_cast<std::size_t>(std::max(1.0, std::round(window_.size())));
  }
  [[nodiscard]] const BatchSize& batch() const { return batch_; }
  [[nodiscard]] const Rounds& rounds() const { return rounds_; }
  // The usual one, or 0 before the first answer.
  [[nodiscard]] double latency() const { return latency_; }

  void set_alone(bool is_alone) {
    window_.set_alone(is_alone);
    batch_.set_alone(is_alone);
  }

  // When one more may leave, or kNever if one has to end first.
  [[nodiscard]] TimePoint ready_at(std::size_t in_flight) const {
    const TimePoint slot_at = in_flight < slots() + rounds_.stragglers() ? kLongAgo : spare_at_;
    return std::max({slot_at, rests_until_, in_flight < widest_ ? kLongAgo : widens_at_});
  }

  void on_send(Sent& sent) {
    sent.load = std::max<std::size_t>(1, sent.position - std::min(sent.position, rounds_.stragglers()));
    rounds_.on_send(sent);
    // A step up is spread over a small part of a round trip, so that refusals come back before all of it has left.
    widest_ = std::max(widest_, sent.position);
    const Duration turn = from_seconds(latency_ / static_cast<double>(slots()));
    const Duration late = std::min(RateMeter::kSlack, from_seconds(latency_ / 256));
    widens_at_ = std::min(std::max(widens_at_, sent.at - late) + (turn / 32), sent.at + turn);
    await_answer(sent.at >= spare_at_ ? 2 * spare_wait_ : spare_wait_, sent.at);
  }

  void on_end(const Sent& sent) { rounds_.on_end(sent); }

  void on_answer(const Sent& sent, const Ended& ended, BatchSize::Limit limit) {
    const double latency = std::max(to_seconds(ended.at - sent.at), 1e-6);
    const double timeout = to_seconds(ended.request_timeout);
    lately_answered_ =
        latency_ > 0 ? 1 + (lately_answered_ / (1 + (to_seconds(ended.at - answered_at_) / latency_))) : 1;
    answered_at_ = ended.at;
    last_answered_ = std::max(last_answered_, sent.number);
    const bool is_comparable = batch_.is_current(sent);
    if (is_comparable) {
      latency_ += (latency - latency_) / (latency_ > 0 ? 8 : 1);
      window_.on_answer(sent, latency, timeout);
    }
    if (const auto reading = rounds_.on_answer(sent, is_comparable, ended.at)) {
      window_.on_reading(*reading, rounds_.spread(), timeout);
    }
    resizing([&] { batch_.on_answer(sent, latency, timeout, limit); });
    await_answer(kOverdue * latency_, ended.at);
    rest(sent, ended);
  }

  // For all but a refusal.
  void on_failure(const Sent& sent, const Ended& ended) {
    // While others are answered in good time, or overtake it, a request that times out is a straggler.
    const bool do_others_pass = answered_at_ > sent.at && (sent.tuned_rows <= 1 || !batch_.is_growing()) &&
                                (sent.number < last_answered_ || 3 * latency_ < to_seconds(ended.request_timeout));
    if (ended.kind == Ended::Kind::kOverflow) {
      carried_ = sent.at >= cut_at_ ? lately_answered_ : carried_;
      cut_at_ = sent.at >= cut_at_ ? ended.at : cut_at_;
      window_.cut_to(std::max({1.0, carried_, static_cast<double>(rounds_.in_flight() - rounds_.stragglers())}));
      return rounds_.restart();
    }
    if (ended.kind == Ended::Kind::kTimeout && sent.at >= cut_at_ && !do_others_pass) {
      cut_at_ = ended.at;
      window_.on_timeout(sent);
      resizing([&] { batch_.on_timeout(sent); });
      rounds_.restart();
    }
    batch_.on_failure(sent);
    rest(sent, ended);
  }

  void on_full(const Sent& sent) {
    resizing([&] { batch_.on_full(sent); });
  }

  void follow_others(std::size_t rows) {
    resizing([&] { batch_.follow_others(rows); });
  }

 private:
  // After so many usual latencies without an answer, all that are in flight may hang.
  static constexpr double kOverdue = 6;

  template <typename Change>
  void resizing(const Change& change) {
    const std::size_t before = batch_.rows();
    change();
    if (batch_.rows() != before) {
      window_.on_resize();
      rounds_.restart();
    }
  }

  // One more request leaves then, and another after twice as long.
  void await_answer(double wait, TimePoint now) {
    spare_wait_ = wait;
    spare_at_ = wait > 0 ? now + from_seconds(wait) : kNever;
  }

  // With a window of 1/n, a request is followed by n - 1 times its length of silence.
  void rest(const Sent& sent, const Ended& ended) {
    if (window_.size() < 1) {
      const Duration wait = from_seconds(to_seconds(ended.at - sent.at) * ((1 / window_.size()) - 1));
      rests_until_ = ended.at + std::min(wait, ended.request_timeout * 5 / 8);
    }
  }

  Rounds rounds_;
  Window window_;
  BatchSize batch_;
  double latency_ = 0;
  TimePoint answered_at_ = kLongAgo;
  std::uint64_t last_answered_ = 0;
  // The answers of about one round trip, and what that was when the listen queue overflowed.
  double lately_answered_ = 0;
  double carried_ = 0;
  // What left before the window was cut is no news.
  TimePoint cut_at_ = kLongAgo;
  TimePoint rests_until_ = kLongAgo;
  TimePoint spare_at_ = kNever;
  double spare_wait_ = 0;
  std::size_t widest_ = 0;
  TimePoint widens_at_ = kLongAgo;
};

}  // namespace sluice
