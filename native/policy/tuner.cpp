#include "tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fleet.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr double kMostRows = 100'000;
constexpr double kMostConcurrency = 512;
constexpr double kLeastConcurrency = 1.0 / 64;
constexpr double kConcurrencyAfterFirstReply = 4;

constexpr Duration kShortestRound = 40ms;
// A round takes enough samples, from some round trips at most, to make its mean latency this certain.
constexpr double kStandardError = 0.04;
constexpr std::size_t kLongestRound = 4;

// Shares of requestTimeout: nothing grows past the first, and something shrinks past the second.
constexpr double kComfortable = 1.0 / 8;
constexpr double kDangerous = 1.0 / 3;

// Latency as a multiple of the unloaded model's.
constexpr double kSomeQueue = 1.2;
constexpr double kLongQueue = 2.5;
// In seconds. Less than this is the scheduler's noise.
constexpr double kNoticeableDelay = 0.002;
// In seconds. Up to here, a larger batch that is no worse is kept, since it saves the executor's CPU.
constexpr double kHarmlessLatency = 0.1;

constexpr double kCautiousStep = 1.25;
constexpr unsigned kRest = 2;
// Keeps the refusals that trials cause to about 1% of the requests.
constexpr unsigned kRestAfterRefusal = 32;
constexpr unsigned kLongestRest = 256;

}  // namespace

std::size_t Tuner::whole_limit() const { return static_cast<std::size_t>(std::max(1.0, limit_)); }

bool Tuner::admits(std::size_t in_flight, TimePoint now) const {
  return limit_is_fixed_ || (in_flight < whole_limit() && now >= paced_until_);
}

std::size_t Tuner::samples_wanted() const {
  // Steps in the batch size are large, and show through more noise.
  const double error = kStandardError * (trial_ == Trial::kRows ? 4 : 1);
  return std::clamp(static_cast<std::size_t>(noise_ / (error * error)), whole_limit(), kLongestRound * whole_limit());
}

void Tuner::on_send(Call& call, std::size_t in_flight) {
  round_.reached_limit |= in_flight >= whole_limit();
  const bool is_sample = !round_.is_full && call.spec.purpose == Purpose::kBatch &&
                         (call.spec.tuned_rows == 0 || call.spec.tuned_rows == rows_);
  call.attempt.round = is_sample ? round_.id : 0;
  if (call.attempt.round != 0) {
    round_.is_full = ++round_.sent >= samples_wanted() && call.attempt.sent_at - round_.start >= kShortestRound;
  }
}

void Tuner::on_end(const Call& call) {
  round_.ended += call.attempt.round != 0 && call.attempt.round == round_.id ? 1 : 0;
}

void Tuner::learn_from(const Call& call, std::size_t in_flight, TimePoint now) {
  const AttemptOutcome outcome = call.state().outcome;
  const Endpoint& endpoint = *call.attempt.endpoint;
  if (outcome == AttemptOutcome::kSuccess) {
    on_success(call, now);
  } else if (call.state().suspicion.strikes > 1 || (call.spec.purpose == Purpose::kSplit && call.spec.rows == 1)) {
    return;  // A bad row says nothing of the load.
  } else if (outcome == AttemptOutcome::kTimeout) {
    on_timeout(call, now);
  } else if (outcome == AttemptOutcome::kThrottled || (call.state().status == 503 && !endpoint.ejected())) {
    const double share = static_cast<double>(endpoint.in_flight + 1) / static_cast<double>(in_flight + 1);
    on_overload(call, share, call.attempt.retry_after, now);
  } else if (outcome == AttemptOutcome::kRejection || outcome == AttemptOutcome::kUnavailable) {
    on_rejection(call);
  }
}

void Tuner::on_success(const Call& call, TimePoint now) {
  const double latency = std::max(to_seconds(now - call.attempt.sent_at), 1e-6);
  const double timeout = to_seconds(call.spec.timeouts().request_timeout);
  pace(latency, call, now);
  // A lone first request shows whether other executors have filled the fleet already.
  if (!std::exchange(has_had_reply_, true)) {
    if (limit_ >= 1) {
      limit_ = std::clamp(std::floor(timeout * kComfortable / latency), 1.0, kConcurrencyAfterFirstReply);
    }
    begin_round(now);
    return;
  }
  if (call.attempt.round == round_.id) {
    ++round_.samples;
    round_.sums.latency += latency;
    round_.sums.rows += static_cast<double>(call.spec.rows);
    round_.latency_squares += latency * latency;
  }
  round_.is_full |= round_.sent >= samples_wanted() && now - round_.start >= kShortestRound;
  if (!round_.is_full || round_.ended < round_.sent) {
    return;
  }
  // Either the server has a limit that it does not call 413, or bad rows are so common that small batches do better.
  if (2 * round_.rejected > round_.sent && round_.rejected_rows > 0) {
    if (trial_ == Trial::kRows) {
      rest_rows();
    } else {
      shrink_rows(static_cast<double>(round_.rejected_rows));
    }
    undo_trial();
  } else if (round_.samples > 0) {
    const auto samples = static_cast<double>(round_.samples);
    const Reading reading{round_.sums.latency / samples, round_.sums.rows / samples};
    const double squared_mean = reading.latency * reading.latency;
    noise_ = reading.latency > timeout * kComfortable
                 ? 0
                 : std::max(0.0, (round_.latency_squares / samples / squared_mean) - 1);
    if (trial_ == Trial::kNone || (trial_ == Trial::kRows ? keep_rows(reading) : keep_limit(reading))) {
      trial_ = Trial::kNone;
      steer(reading, call.spec.tuned_rows != 0, timeout, now);
    } else {
      undo_trial();
    }
  }
  begin_round(now);
}

double Tuner::queueing(const Reading& reading) const {
  return reading.latency / (unloaded_->latency * std::max(1.0, reading.rows / unloaded_->rows));
}

void Tuner::rest_rows() { rows_rest_ = std::exchange(next_rows_rest_, std::min(2 * next_rows_rest_, kLongestRest)); }

bool Tuner::keep_rows(const Reading& reading) {
  const double cost = reading.row_cost() / before_trial_.row_cost();
  if (cost > (reading.latency < kHarmlessLatency ? 1.2 : 0.95)) {
    rest_rows();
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
    limit_step_ = std::max(kCautiousStep, limit_step_ * 0.75);
    limit_rest_ = kRest;
    return false;
  }
  limit_step_ = std::min(2.0, limit_step_ * kCautiousStep);
  return true;
}

void Tuner::steer(const Reading& reading, bool tunes_rows, double timeout, TimePoint now) {
  if (!unloaded_) {
    unloaded_ = reading;
  } else if (reading.latency < unloaded_->latency) {
    // Halfway, since the quickest round is partly luck.
    unloaded_ = Reading{(reading.latency + unloaded_->latency) / 2, reading.rows};
  }
  const double load = queueing(reading);
  const double headroom = timeout * kComfortable / reading.latency;
  rows_rest_ -= rows_rest_ > 0 ? 1 : 0;
  limit_rest_ -= limit_rest_ > 0 ? 1 : 0;
  before_trial_ = reading;

  const bool is_full = reading.rows >= 0.7 * static_cast<double>(rows_) && static_cast<double>(rows_) < kMostRows;
  const bool may_widen = !limit_is_fixed_ && limit_rest_ == 0 && round_.reached_limit && now >= no_growth_until_ &&
                         limit_ < kMostConcurrency;
  if (reading.latency > timeout * kDangerous && (load > kSomeQueue || (tunes_rows && rows_ > 1))) {
    if (tunes_rows) {
      shrink_rows(reading.rows);
    }
    if (load > kSomeQueue && limit_ > 0.5) {
      shrink_limit(0.5);
    } else {
      unloaded_ = reading;
    }
  } else if (load > kLongQueue && reading.latency - unloaded_->latency > kNoticeableDelay && !limit_is_fixed_) {
    if (limit_ > 2) {
      shrink_limit(std::max(0.75, 2 / limit_));
    } else {
      // The queue is not ours, or the model has become slower.
      unloaded_ = reading;
    }
  } else if (tunes_rows && rows_rest_ == 0 && headroom >= 2 && is_full) {
    try_rows(headroom);
  } else if (may_widen && (headroom >= 1 || load < kSomeQueue || limit_ < 1)) {
    try_limit(headroom);
  }
}

void Tuner::try_rows(double headroom) {
  trial_ = Trial::kRows;
  rows_before_trial_ = rows_;
  const double step = std::min(headroom, next_rows_rest_ > kFirstRowsRest ? 2.0 : 8.0);
  rows_ = static_cast<std::size_t>(std::min(kMostRows, static_cast<double>(rows_) * step));
}

void Tuner::try_limit(double headroom) {
  trial_ = Trial::kLimit;
  limit_before_trial_ = limit_;
  // Even if the whole step turns into a queue, the latency stays short of a timeout.
  const double step = std::min(limit_step_, std::max(2 * headroom, kCautiousStep));
  limit_ = limit_ < 1 ? std::min(1.0, limit_ * std::max(step, kCautiousStep))
                      : std::min(kMostConcurrency, std::max(std::floor(limit_) + 1, std::floor(limit_ * step)));
}

void Tuner::on_overload(const Call& call, double share, Duration pause, TimePoint now) {
  pace(std::max(before_trial_.latency, to_seconds(kShortestRound)), call, now);
  if (limit_is_fixed_ || call.attempt.sent_at < backed_off_at_) {
    return;
  }
  if (trial_ == Trial::kLimit) {
    limit_rest_ = limit_ > 1 && limit_step_ < 2 ? kRestAfterRefusal : kRest;
    no_growth_until_ = now + std::min<Duration>(20 * pause, 1min);
    undo_trial();
  } else {
    shrink_limit(1 - (0.3 * share));
  }
  // The next step is the smallest there is.
  limit_step_ = 1.05;
  backed_off_at_ = now;
  begin_round(now);
}

void Tuner::on_rejection(const Call& call) {
  if (call.attempt.round != 0 && call.attempt.round == round_.id) {
    ++round_.rejected;
    round_.rejected_rows =
        call.spec.tuned_rows != 0 ? std::max(round_.rejected_rows, call.spec.rows) : round_.rejected_rows;
  }
}

void Tuner::on_timeout(const Call& call, TimePoint now) {
  pace(to_seconds(now - call.attempt.sent_at), call, now);
  if (call.attempt.sent_at < backed_off_at_) {
    return;
  }
  undo_trial();
  shrink_limit(0.5);
  if (call.spec.tuned_rows != 0) {
    shrink_rows(static_cast<double>(call.spec.rows));
  }
  backed_off_at_ = now;
  begin_round(now);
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
  next_rows_rest_ = std::max(next_rows_rest_, 2 * kFirstRowsRest);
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
    const Timeouts& timeouts = call.spec.timeouts();
    const Duration longest = std::min(timeouts.request_timeout, timeouts.retry_deadline / 8);
    paced_until_ = now + std::min(from_seconds(latency * ((1 / limit_) - 1)), longest);
  }
}

}  // namespace sluice
