#include "tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr double kMostRows = 100'000;
constexpr double kMostConcurrency = 512;
constexpr double kLeastConcurrency = 1.0 / 64;
// Quick servers need many samples for a steady mean.
constexpr Duration kShortestRound = 40ms;

// Shares of requestTimeout: nothing grows past the first, and something shrinks past the second.
constexpr double kComfortable = 1.0 / 8;
constexpr double kDangerous = 1.0 / 4;

// Latency as a multiple of the unloaded model's, above which the server has a queue.
constexpr double kQueue = 2.5;
// In seconds. Less than this is the scheduler's noise.
constexpr double kNoticeableDelay = 0.002;
// In seconds. Up to here, a larger batch that is no worse is kept, since it saves the executor's CPU.
constexpr double kHarmlessLatency = 0.1;

constexpr double kCautiousStep = 1.25;
constexpr unsigned kRest = 4;
// Keeps the refusals that trials cause to about 1% of the requests.
constexpr unsigned kRestAfterRefusal = 32;
constexpr unsigned kLongestRest = 256;

}  // namespace

std::size_t Tuner::whole_limit() const { return static_cast<std::size_t>(std::max(1.0, limit_)); }

bool Tuner::admits(std::size_t in_flight, TimePoint now) const {
  return limit_is_fixed_ || (in_flight < whole_limit() && now >= paced_until_);
}

void Tuner::on_send(std::size_t in_flight) { round_.reached_limit |= in_flight >= whole_limit(); }

void Tuner::on_success(const Call& call, TimePoint now) {
  const double latency = to_seconds(now - call.sent_at);
  pace(latency, call, now);
  const bool tunes_rows = call.tuned_rows != 0;
  if (round_.start == kLongAgo) {
    round_.start = call.sent_at;
  }
  if (call.purpose != Purpose::kBatch || call.sent_at < round_.start || (tunes_rows && call.tuned_rows != rows_)) {
    return;
  }
  round_.sums.latency += std::max(latency, 1e-6);
  round_.sums.rows += static_cast<double>(call.rows);
  if (++round_.samples < whole_limit() || now - round_.start < kShortestRound) {
    return;
  }
  const auto samples = static_cast<double>(round_.samples);
  const Reading reading{round_.sums.latency / samples, round_.sums.rows / samples};
  if (trial_ == Trial::kNone || (trial_ == Trial::kRows ? keep_rows(reading) : keep_limit(reading))) {
    trial_ = Trial::kNone;
    steer(reading, tunes_rows, to_seconds(call.caller->patience().request_timeout), now);
  } else {
    undo_trial();
  }
  round_ = {.start = now};
}

double Tuner::queueing(const Reading& reading) const {
  return reading.latency / (unloaded_->latency * std::max(1.0, reading.rows / unloaded_->rows));
}

bool Tuner::keep_rows(const Reading& reading) {
  const double cost = reading.row_cost() / before_trial_.row_cost();
  if (cost > (reading.latency < kHarmlessLatency ? 1.2 : 0.95)) {
    rows_rest_ = std::exchange(next_rows_rest_, std::min(2 * next_rows_rest_, kLongestRest));
    return false;
  }
  // The queue is taken to be what it was.
  unloaded_ = Reading{reading.latency / std::max(1.0, queueing(before_trial_)), reading.rows};
  return true;
}

// A step has paid if a third of it came back as throughput.
bool Tuner::keep_limit(const Reading& reading) {
  const double step = limit_ / limit_before_trial_;
  const double gain = step * before_trial_.row_cost() / reading.row_cost();
  if (gain < 1 + ((step - 1) / 3) || !round_.reached_limit) {
    limit_step_ = kCautiousStep;
    limit_rest_ = kRest;
    return false;
  }
  limit_step_ = std::min(2.0, limit_step_ * kCautiousStep);
  return true;
}

void Tuner::steer(const Reading& reading, bool tunes_rows, double timeout, TimePoint now) {
  if (!unloaded_ || reading.latency < unloaded_->latency) {
    unloaded_ = reading;
  }
  const bool has_queue = queueing(reading) > kQueue && reading.latency - unloaded_->latency > kNoticeableDelay;
  const double headroom = timeout * kComfortable / reading.latency;
  rows_rest_ -= rows_rest_ > 0 ? 1 : 0;
  limit_rest_ -= limit_rest_ > 0 ? 1 : 0;
  before_trial_ = reading;

  if (reading.latency > timeout * kDangerous) {
    if (tunes_rows && rows_ > 1 && (limit_is_fixed_ || !has_queue)) {
      shrink_rows(reading.rows);
    } else if (has_queue || reading.latency > 2 * timeout * kDangerous) {
      shrink_limit(0.7);
    }
  } else if (has_queue && !limit_is_fixed_) {
    if (limit_ > 2) {
      shrink_limit(std::max(0.75, 2 / limit_));
    } else {
      // The queue is not ours, or the model has become slower.
      unloaded_ = reading;
    }
  } else if (tunes_rows && rows_rest_ == 0 && headroom >= 2 && reading.rows >= 0.7 * static_cast<double>(rows_) &&
             static_cast<double>(rows_) < kMostRows) {
    trial_ = Trial::kRows;
    rows_before_trial_ = rows_;
    const double step = std::min(headroom, next_rows_rest_ > 8 ? 2.0 : 8.0);
    rows_ = static_cast<std::size_t>(std::min(kMostRows, static_cast<double>(rows_) * step));
  } else if (!limit_is_fixed_ && limit_rest_ == 0 && round_.reached_limit && now >= no_growth_until_ &&
             limit_ < kMostConcurrency) {
    trial_ = Trial::kLimit;
    limit_before_trial_ = limit_;
    // Even if the whole step turns into a queue, the latency stays short of a timeout.
    const double step = std::clamp(2 * headroom, 1.0, limit_step_);
    limit_ = limit_ < 1 ? std::min(1.0, limit_ * std::max(step, 1.1))
                        : std::min(kMostConcurrency, std::max(std::floor(limit_) + 1, std::floor(limit_ * step)));
  }
}

void Tuner::on_overload(const Call& call, Duration pause, TimePoint now) {
  pace(std::max(before_trial_.latency, to_seconds(kShortestRound)), call, now);
  if (limit_is_fixed_ || call.sent_at < backed_off_at_) {
    return;
  }
  if (trial_ == Trial::kLimit) {
    limit_rest_ = limit_ > 1 && limit_step_ < 2 ? kRestAfterRefusal : kRest;
    no_growth_until_ = now + (20 * pause);
    undo_trial();
  } else {
    shrink_limit(0.7);
  }
  // The next step is the smallest there is.
  limit_step_ = 1.05;
  backed_off_at_ = now;
  round_ = {.start = now};
}

void Tuner::on_timeout(const Call& call, TimePoint now) {
  pace(to_seconds(now - call.sent_at), call, now);
  if (call.sent_at < backed_off_at_) {
    return;
  }
  undo_trial();
  shrink_limit(0.5);
  if (call.tuned_rows != 0) {
    shrink_rows(static_cast<double>(call.rows));
  }
  backed_off_at_ = now;
  round_ = {.start = now};
}

void Tuner::undo_trial() {
  if (trial_ == Trial::kRows) {
    rows_ = rows_before_trial_;
  } else if (trial_ == Trial::kLimit) {
    limit_ = limit_before_trial_;
  }
  trial_ = Trial::kNone;
}

void Tuner::shrink_rows(double rows) {
  rows_ = std::max<std::size_t>(1, std::min(rows_, static_cast<std::size_t>(rows)) / 2);
  rows_rest_ = kRest;
  next_rows_rest_ = std::max(next_rows_rest_, 16U);
}

void Tuner::shrink_limit(double factor) {
  if (!limit_is_fixed_) {
    limit_ = std::max(kLeastConcurrency, limit_ >= 2 ? std::max(1.0, std::floor(limit_ * factor)) : limit_ * factor);
    limit_step_ = kCautiousStep;
    limit_rest_ = limit_ < 1 ? 0 : kRest;
  }
}

// At a concurrency of 1/n, a request is followed by n - 1 times its length of silence.
void Tuner::pace(double latency, const Call& call, TimePoint now) {
  if (limit_ < 1) {
    const Patience& patience = call.caller->patience();
    const Duration longest = std::min(patience.request_timeout, patience.retry_deadline / 8);
    paced_until_ = now + std::min(from_seconds(latency * ((1 / limit_) - 1)), longest);
  }
}

}  // namespace sluice
