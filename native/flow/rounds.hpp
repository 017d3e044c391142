#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "sample.hpp"

namespace sluice {

// The latency of the requests that left within one round trip, or within 20 ms if that is longer.
struct Reading {
  // The geometric mean in seconds, which a straggler hardly moves.
  double latency = 0;
  double samples = 0;
  // The mean number in flight.
  double load = 0;
};

// Takes one reading after another. Its samples are chosen as they leave, since the first to come back are the quick
// ones.
class Rounds {
 public:
  // Requests that a whole round has overtaken. They hang or are slow by themselves, and so take no part in any queue.
  [[nodiscard]] std::size_t stragglers() const { return stragglers_; }
  [[nodiscard]] std::size_t in_flight() const { return in_flight_; }
  // The standard deviation of the logarithm of one latency.
  [[nodiscard]] double spread() const { return std::sqrt(variance_); }

  void on_send(const Sent& sent) {
    ++in_flight_;
    last_number_ = sent.number;
    if (round_.is_open) {
      round_.last = sent.number;
      round_.first_sent_at = std::min(round_.first_sent_at, sent.at);
      round_.last_sent_at = sent.at;
      round_.load += static_cast<double>(sent.load);
      ++round_.open;
    }
  }

  void on_end(const Sent& sent) {
    --in_flight_;
    stragglers_ -= sent.number <= overtaken_ ? 1 : 0;
    round_.older -= sent.number <= round_.after ? 1 : 0;
    if (is_sample(sent)) {
      --round_.open;
      round_.load -= static_cast<double>(sent.load);
    }
  }

  // After on_end(). One that is not `comparable` is of another size.
  std::optional<Reading> on_answer(const Sent& sent, bool is_comparable, TimePoint now) {
    if (is_comparable) {
      const double log = std::log(std::max(to_seconds(now - sent.at), 1e-6));
      // Neighbours have met the same queue, so their difference is chance.
      if (const double last = std::exchange(last_log_, log); answers_++ > 0) {
        variance_ += ((((log - last) * (log - last)) / 2) - variance_) / std::min(answers_, kMemory);
      }
      if (is_sample(sent)) {
        round_.is_open &= now - round_.first_sent_at < kShortest;
        round_.load += static_cast<double>(sent.load);
        round_.logs += log;
        ++round_.answers;
      }
    }
    if (round_.answers == 0 || round_.is_open) {
      return std::nullopt;
    }
    // Those that are late count with their age.
    const double age = std::max(to_seconds(now - round_.last_sent_at), 1e-6);
    if (round_.open > 0 && std::log(age / 2) < round_.logs / round_.answers) {
      return std::nullopt;
    }
    const double samples = round_.answers + round_.open;
    const Reading reading{std::exp((round_.logs + (round_.open * std::log(age))) / samples), samples,
                          round_.load / samples};
    stragglers_ = round_.older;
    overtaken_ = round_.after;
    restart();
    return reading;
  }

  void restart() { round_ = {.after = last_number_, .older = in_flight_}; }

 private:
  // In answers. The spread is then known to a tenth.
  static constexpr double kMemory = 64;

  // A few quick requests show the scheduler's luck, and each lucky reading would widen the window.
  static constexpr Duration kShortest = std::chrono::milliseconds(20);

  struct Round {
    // Its samples have the numbers after the first, up to the second.
    std::uint64_t after = 0;
    std::uint64_t last = 0;
    // In flight from before it.
    std::size_t older = 0;
    bool is_open = true;
    TimePoint first_sent_at = kNever;
    TimePoint last_sent_at;
    double open = 0;
    double answers = 0;
    double logs = 0;
    double load = 0;
  };

  [[nodiscard]] bool is_sample(const Sent& sent) const {
    return sent.number > round_.after && sent.number <= round_.last;
  }

  Round round_;
  std::uint64_t last_number_ = 0;
  std::size_t in_flight_ = 0;
  std::uint64_t overtaken_ = 0;
  std::size_t stragglers_ = 0;
  double last_log_ = 0;
  double answers_ = 0;
  // A guess, until there are two answers.
  double variance_ = 0.1;
};

}  // namespace sluice
