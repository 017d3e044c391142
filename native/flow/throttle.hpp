#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "background_refusals.hpp"
#include "rate_meter.hpp"
#include "sample.hpp"

namespace sluice {

// Keeps a model's requests under whatever makes it answer 429 or 503. Scattered refusals are ignored. A run of them is
// first taken for a cap on the requests in flight. If refusals go on below that, it pauses, and tries one request now
// and then. One pause is an outage; from the second on, what passed between two of them is the rate of a quota.
class Throttle {
 public:
  static constexpr std::size_t kNoCap = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] std::size_t cap() const { return cap_; }
  [[nodiscard]] double rows_per_second() const { return rate_; }
  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const {
    return in_flight < cap_ + (now >= raises_at_ ? raise_ : 0) && now >= ready_at();
  }
  [[nodiscard]] TimePoint next_admission(TimePoint now) const;

  void on_send(const Sent& sent);
  // A reply that says the quota is nearly used up lowers the rate as a refusal would, before there is one.
  void on_success(const Sent& sent, bool is_nearly_used_up, TimePoint now);
  // `in_flight` is without it.
  void on_refusal(const Sent& sent, const Ended& ended, std::size_t in_flight);
  // The server refuses certain rows as it would for a quota, so the rate may have been learned from those.
  // It stays while other requests are refused too.
  void forget_rate();

 private:
  [[nodiscard]] TimePoint ready_at() const { return is_paused() ? probe_at_ : pacer_.ready_at(); }
  [[nodiscard]] bool is_paused() const { return paused_at_ != kNever; }
  [[nodiscard]] Duration shortest_pause() const { return std::max(refusal_time_, success_time_ / 4); }
  [[nodiscard]] bool is_in_a_run(const Sent& refused);
  [[nodiscard]] double requests_per_second(double rows_each) const;
  void set_rate(double rate, TimePoint now);
  void cut_rate(TimePoint now);
  void raise_rate(TimePoint now);
  [[nodiscard]] double quota_rate(TimePoint now) const;
  void set_cap(std::size_t cap, TimePoint now);
  void pause(const Ended& refused);
  void resume(TimePoint now);

  TimePoint first_sent_at_;
  std::uint64_t last_refused_ = 0;
  // Grows with each refusal, and falls with each request between two.
  double run_ = 0;
  // Refusals that may still be put down to their rows, since another request has passed.
  unsigned excusable_ = 0;
  // How long after a request its refusal has come, if there is one.
  Duration refusal_time_{};
  Duration success_time_{};

  std::size_t cap_ = kNoCap;
  // The cap before it was last raised, and the successes since each.
  std::size_t safe_cap_ = kNoCap;
  TimePoint capped_at_ = kLongAgo;
  std::size_t since_capped_ = 0;
  std::size_t until_raise_ = 0;
  std::size_t raise_ = 0;
  TimePoint raises_at_ = kNever;

  TimePoint paused_at_ = kNever;
  TimePoint probe_at_;
  bool is_probing_ = false;
  TimePoint resumed_at_ = kLongAgo;
  // Since then, and not refused.
  double passed_requests_ = 0;
  double passed_rows_ = 0;

  // Rows a second, which serves a quota of requests too; 0 for no limit.
  double rate_ = 0;
  // As it was measured before any pacing.
  double first_rate_ = 0;
  TimePoint raised_at_;
  unsigned quota_status_ = 0;
  // The share of the rate that a refusal takes, and that the successes since the last one have earned.
  double cut_ = 0;
  double earned_ = 0;
  TimePoint cut_at_ = kLongAgo;
  double successes_for_cut_ = 1;
  RateMeter pacer_;
  BackgroundRefusals background_;
};

}  // namespace sluice
