#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "refusal_runs.hpp"

namespace sluice {

// What a server took when it was last full. If it had never held more, that is a number of seats. Otherwise it is a
// rate: the weight that has passed since it was full before.
//
// Requests that pass earn credit, and refusals use it up. In debt a little less is allowed, and in credit ever more.
class Allowance {
 public:
  // As measured, or 0.
  [[nodiscard]] double seats() const { return level_.seats; }
  [[nodiscard]] std::size_t in_flight() const {
    const double more = std::pow(2.2 * std::max(0.0, level_.credit) / kCreditToDouble, 2);
    return level_.seats > 0 ? static_cast<std::size_t>(level_.seats + more) : SIZE_MAX;
  }
  // The seconds from this request to the next, or 0 without a rate.
  [[nodiscard]] double turn(const Sent& sent) const {
    const double share = level_.credit / kCreditToDouble;
    return level_.seats > 0 ? 0 : measured_turn(sent) / (1 + (share / 10) + (share > 0 ? share * share : 0));
  }
  // Its refusals have been more than a fixed number of seats explains.
  [[nodiscard]] bool may_be_quota() const { return may_be_quota_; }

  void on_send(const Sent& sent) { level_.credit += earning(sent); }

  void on_refusal(const Sent& sent) {
    level_.credit -= earning(sent);
    refused_ += sent.weight;
  }

  // The server held at most `held` when it answered.
  void on_answer(const Sent& sent, std::size_t held, TimePoint now) {
    if (held >= held_ || sent.at > held_at_) {
      held_ = held;
      held_at_ = now;
    }
    // Each seat that is found makes another likely.
    if (const auto position = static_cast<double>(sent.position);
        level_.seats > 0 && position > level_.seats && sent.at >= full_.at) {
      level_.seats = (2 * position) - level_.seats;
      may_be_quota_ = true;
    }
  }

  void charge(double refusals) { level_.credit = std::max(std::min(level_.credit, 0.0) - refusals, -kCreditToDouble); }

  void on_full(const RefusalRuns::Run& run, const Sent& last) {
    // Replies that are on their way blur the count.
    highest_ = run.position > held_ ? run.position : std::max(highest_, held_);
    const bool is_near_highest = !may_be_quota_ && run.position + 1 + (highest_ / 10) > highest_;
    const bool is_seats = run.position > 1 && (run.position > held_ || is_near_highest);
    const Mark now{last.at, last.total_weight - refused_};
    if (now.at > full_.at && now.passed > full_.passed + (last.weight / 100)) {
      before_ = level_;
      if (full_.at > resumed_.at) {
        measure(full_, now, last, is_seats);
      }
      full_ = now;
    }
    may_be_quota_ |= !is_seats;
    level_.seats = is_seats ? static_cast<double>(run.position - 1) : 0;
    charge(run.refusals);
  }

  // An outage teaches nothing, unless it was the rest of a quota's window: if about as much has passed as before the
  // last one, or if it fills most of a minute.
  void on_outage_end(double seconds, const Sent& sent, TimePoint began_at) {
    if (seconds < 4 * measured_turn(sent)) {
      return;
    }
    const Mark now{sent.at, full_.passed};
    const Mark last = std::exchange(resumed_, now);
    const double passed = now.passed - last.passed;
    const double time = to_seconds(now.at - std::max(last.at, began_at));
    const double before = std::exchange(passed_in_window_, passed);
    level_ = before_;
    const bool is_like_last = before > 0 && (2 * passed > before || passed < 3 * sent.weight);
    const bool is_like_rate = level_.seconds > 0 && kSameRate * passed * level_.seconds > level_.weight * time;
    if (passed > 0 && (is_like_last || is_like_rate || (time > 30 && time < 70 && 4 * seconds > 3 * time))) {
      measure({std::max(last.at, began_at), last.passed}, now, sent, true);
      level_ = {0, level_.weight, level_.seconds, -kCreditToDouble * 2 / 3,
                passed < kDoubt * sent.weight ? level_.doubt : 1};
      may_be_quota_ = true;
    }
    before_ = level_;
  }

  // What passed of batches that were too large for a quota says nothing.
  void on_smaller_batches() { level_ = before_ = {}; }

 private:
  // The share of refusals that trying for more may cause. Learning a quota costs some more, and 10% is the promise.
  static constexpr double kTolerated = 0.058;
  // Less would overshoot before a refusal comes back. It also bounds the debt, which is paid by 200 requests.
  static constexpr double kCreditToDouble = 12;
  // A first measurement is often far too low, so credit is earned this much faster, and half as fast after each that
  // agrees. It is also how many requests it takes to outweigh the measurements before.
  static constexpr double kDoubt = 8;
  // Two measurements within this factor agree.
  static constexpr double kSameRate = 1.25;
  // In seconds. A rate that is wrongly low is only found out by sending.
  static constexpr double kLongestTurn = 15;

  struct Level {
    double seats = 0;
    // What has lately passed, and in what time.
    double weight = 0;
    double seconds = 0;
    double credit = 0;
    double doubt = kDoubt;
  };

  // The weight that had passed by then.
  struct Mark {
    TimePoint at = kLongAgo;
    double passed = 0;
  };

  [[nodiscard]] double measured_turn(const Sent& sent) const {
    return level_.seconds > 0 ? std::min(sent.weight * level_.seconds / level_.weight, kLongestTurn) : 0;
  }

  // Few seats and long turns make few requests, so each of those earns more.
  [[nodiscard]] double earning(const Sent& sent) const {
    const double scarcity = level_.seats > 0 ? 1 / level_.seats : turn(sent) / kLongestTurn;
    return kTolerated * std::max(level_.doubt, kDoubt * scarcity);
  }

  // A quota that was used up at both ends has given its rate in between.
  void measure(Mark from, Mark to, const Sent& last, bool confirms) {
    const double kept = kDoubt / (kDoubt + ((to.passed - from.passed) / last.weight));
    const Level old = level_;
    level_.weight = (kept * old.weight) + to.passed - from.passed;
    level_.seconds = (kept * old.seconds) + to_seconds(to.at - from.at);
    const bool agrees = confirms || level_.weight * old.seconds < kSameRate * old.weight * level_.seconds;
    level_.doubt = agrees ? std::max(1.0, old.doubt / 2) : kDoubt;
  }

  Level level_;
  // As it was before the server was last full.
  Level before_;
  bool may_be_quota_ = false;
  // The most that the server has held in the last round trip, and when it was last full.
  std::size_t held_ = 0;
  TimePoint held_at_ = kLongAgo;
  std::size_t highest_ = 0;
  double refused_ = 0;
  Mark full_;
  Mark resumed_;
  double passed_in_window_ = 0;
};

}  // namespace sluice
