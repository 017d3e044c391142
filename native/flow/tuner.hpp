#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ramp.hpp"
#include "rate_meter.hpp"
#include "sample.hpp"

namespace sluice {

// Finds a model's concurrency and batch size. After a Ramp it works in rounds, changes one of the two in a round,
// and judges a change only by requests that were made after it. So neither is mistaken for congestion.
class Tuner {
 public:
  static constexpr std::size_t kFirstRows = 1;
  static constexpr std::size_t kFirstConcurrency = 1;

  explicit Tuner(std::size_t most_concurrency) : most_limit_(static_cast<double>(most_concurrency)) {}

  // Below 1, requests are spaced out.
  [[nodiscard]] double concurrency() const { return limit_; }
  [[nodiscard]] std::size_t batch_rows() const { return rows_; }

  // While the user has set a concurrency, the tuner's own is neither applied nor changed.
  void set_concurrency_is_fixed(bool fixed) { limit_is_fixed_ = fixed; }

  void set_may_grow_rows(bool may) { may_grow_rows_ = may; }

  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const;
  [[nodiscard]] TimePoint next_admission(TimePoint now) const;

  // Gives the round that it is a sample of, or 0.
  std::uint64_t on_send(const Sent& sent);
  // For every attempt, and then again if it counts.
  void on_end(const Sent& sent);
  void learn_from(const Sent& sent, const Ended& ended);

 private:
  static constexpr unsigned kFirstRowsCooldown = 8;

  enum class Trial : std::uint8_t { kNone, kRows, kLimit, kLowerLimit, kNarrower };

  // A round's means; the latency is in seconds.
  struct Reading {
    double latency = 0;
    double rows = 0;

    [[nodiscard]] double row_cost() const { return latency / rows; }
  };

  // Its samples are chosen as they leave, since the first to come back would be the quick ones. A straggler
  // counts as three times the usual latency, and is not waited for.
  struct Round {
    std::uint64_t id = 0;
    TimePoint start = kLongAgo;
    TimePoint last_sent_at;
    bool is_full = false;
    std::size_t sent = 0;
    std::size_t ended = 0;
    std::size_t rejected = 0;
    std::size_t rejected_rows = 0;
    std::size_t samples = 0;
    Reading sums;
    double latency_squares = 0;
    bool reached_limit = false;
  };

  void on_success(const Sent& sent, const Ended& ended);
  void ramp_up(const Sent& sent, double latency, double timeout, TimePoint now);
  void stop_ramping_rows();
  void end_ramp(const Sent& last, double limit, double latency);
  void on_throttled(const Sent& sent);
  void close_round(const Sent& last, double timeout);
  [[nodiscard]] double longest_sample() const;
  void on_rejection(const Sent& sent);
  void on_timeout(const Sent& sent, const Ended& ended);
  [[nodiscard]] std::size_t whole_limit() const;
  [[nodiscard]] double queueing(const Reading& reading) const;
  [[nodiscard]] std::size_t samples_wanted() const;
  void begin_round(TimePoint now) { round_ = {.id = round_.id + 1, .start = now}; }
  [[nodiscard]] double rows_step(double latency, double timeout) const;
  void try_rows(double step);
  void try_limit(double headroom);
  void cool_down_rows();
  bool keep_rows(const Reading& reading, double timeout);
  bool keep_limit(const Reading& reading);
  bool keep_narrower(const Reading& reading);
  bool keep_lower_limit(const Reading& reading);
  void set_rows(std::size_t rows);
  void steer(const Reading& reading, bool tunes_rows, double timeout);
  void undo_trial();
  void shrink_rows(double rows);
  void shrink_limit(double factor);
  void pace(double latency, const Ended& ended);

  double most_limit_;
  double limit_ = kFirstConcurrency;
  std::size_t rows_ = kFirstRows;
  bool limit_is_fixed_ = false;
  bool may_grow_rows_ = true;
  std::optional<Ramp> ramp_{std::in_place};
  // The largest batch size that the ramp has seen answered quickly, and whether it may try a larger one.
  std::size_t quick_rows_ = kFirstRows;
  bool ramps_rows_ = true;
  // Batches in flight, and of those the ones of the present size.
  std::size_t batches_in_flight_ = 0;
  std::size_t current_in_flight_ = 0;
  std::uint64_t ended_ = 0;
  TimePoint succeeded_at_ = kLongAgo;
  double last_latency_ = 0;
  Round round_;
  // The last round's variance of latency, over its squared mean.
  double noise_ = 0;
  // The quickest round at this batch size: the model without a queue.
  Reading unloaded_;

  Trial trial_ = Trial::kNone;
  Reading before_trial_;
  double limit_before_trial_ = 0;
  std::size_t rows_before_trial_ = 0;
  // The last step in the batch size made requests hardly any slower.
  bool were_rows_free_ = false;
  double limit_step_ = 2;
  // Rounds to let pass before the next trial of each.
  unsigned limit_cooldown_ = 0;
  unsigned rows_cooldown_ = 0;
  unsigned next_rows_cooldown_ = kFirstRowsCooldown;
  // Steps up that have not paid, and how many of them lead to a step down.
  unsigned failed_steps_ = 0;
  unsigned failed_steps_to_narrow_ = 1;

  TimePoint backed_off_at_ = kLongAgo;
  TimePoint paced_until_ = kLongAgo;
  // The most requests that have been in flight, and the pace at which it goes beyond that.
  std::size_t widest_ = 0;
  RateMeter widening_;
};

}  // namespace sluice
