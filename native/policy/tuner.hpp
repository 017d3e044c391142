#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "call.hpp"

namespace sluice {

// Finds a model's concurrency and batch size. It works in rounds of about one round trip, changes one of the two in a
// round, and judges a change only by requests that were made after it. So neither is mistaken for congestion.
class Tuner {
 public:
  static constexpr std::size_t kFirstRows = 8;
  static constexpr std::size_t kFirstConcurrency = 1;

  // Below 1, requests are spaced out.
  [[nodiscard]] double concurrency() const { return limit_; }
  [[nodiscard]] std::size_t batch_rows() const { return rows_; }

  // While the user has set a concurrency, the tuner's own is neither applied nor changed.
  void set_concurrency_is_fixed(bool fixed) { limit_is_fixed_ = fixed; }

  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const;
  [[nodiscard]] TimePoint next_admission(TimePoint now) const { return paced_until_ > now ? paced_until_ : kNever; }

  void on_send(Call& call, std::size_t in_flight);
  // For every attempt, and then again if it counts. `in_flight` is without it.
  void on_end(const Call& call);
  void learn_from(const Call& call, std::size_t in_flight, TimePoint now);

 private:
  static constexpr unsigned kFirstRowsRest = 8;

  enum class Trial : std::uint8_t { kNone, kRows, kLimit };

  // A round's means; the latency is in seconds.
  struct Reading {
    double latency = 0;
    double rows = 0;

    [[nodiscard]] double row_cost() const { return latency / rows; }
  };

  // Its samples are chosen as they leave, and all are waited for: the first to come back would be the quick ones.
  struct Round {
    std::uint64_t id = 0;
    TimePoint start = kLongAgo;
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

  void on_success(const Call& call, TimePoint now);
  // A 429 or a 503 from an endpoint with this share of the requests in flight, and the pause that it asked for.
  void on_overload(const Call& call, double share, Duration pause, TimePoint now);
  void on_rejection(const Call& call);
  void on_timeout(const Call& call, TimePoint now);
  [[nodiscard]] std::size_t whole_limit() const;
  [[nodiscard]] double queueing(const Reading& reading) const;
  [[nodiscard]] std::size_t samples_wanted() const;
  void begin_round(TimePoint now) { round_ = {.id = round_.id + 1, .start = now}; }
  void try_rows(double headroom);
  void try_limit(double headroom);
  void rest_rows();
  bool keep_rows(const Reading& reading);
  bool keep_limit(const Reading& reading);
  void steer(const Reading& reading, bool tunes_rows, double timeout, TimePoint now);
  void undo_trial();
  void shrink_rows(double rows);
  void shrink_limit(double factor);
  void pace(double latency, const Call& call, TimePoint now);

  double limit_ = kFirstConcurrency;
  std::size_t rows_ = kFirstRows;
  bool limit_is_fixed_ = false;
  bool has_had_reply_ = false;
  Round round_;
  // The last round's variance of latency, over its squared mean.
  double noise_ = 0;
  // The quickest round at this batch size: the model without a queue.
  std::optional<Reading> unloaded_;

  Trial trial_ = Trial::kNone;
  Reading before_trial_;
  double limit_before_trial_ = 0;
  std::size_t rows_before_trial_ = 0;
  double limit_step_ = 2;
  // Rounds to let pass before the next trial of each.
  unsigned limit_rest_ = 0;
  unsigned rows_rest_ = 0;
  unsigned next_rows_rest_ = kFirstRowsRest;

  TimePoint backed_off_at_ = kLongAgo;
  TimePoint no_growth_until_ = kLongAgo;
  TimePoint paced_until_ = kLongAgo;
};

}  // namespace sluice
