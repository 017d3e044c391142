#include "tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr double kMostRows = 100'000;
constexpr double kLeastConcurrency = 1.0 / 64;
constexpr double kRowsStep = 8;
constexpr double kRampRowsStep = 12;
// The limit after the ramp, over the replies that it saw in a round trip.
constexpr double kAfterRamp = 1.7;
// A step up is spread over this share of a round trip, so that refusals come back before all of it has left.
constexpr double kWideningShare = 1.0 / 32;

constexpr Duration kShortestRound = 40ms;
// A round takes enough samples, from some round trips at most, to make its mean latency this certain.
constexpr double kStandardError = 0.04;
constexpr std::size_t kLongestRound = 4;

// Shares of requestTimeout: growth is careful past the first, something shrinks past the second, and no step risks the
// third.
constexpr double kComfortable = 1.0 / 8;
constexpr double kDangerous = 1.0 / 3;
constexpr double kRisky = 0.75;

// Latency as a multiple of the unloaded model's.
constexpr double kSomeQueue = 1.2;
constexpr double kQuick = 1.3;
constexpr double kClearQueue = 1.6;
constexpr double kLongQueue = 2.5;
// In seconds. Less than this is the scheduler's noise.
constexpr double kNoticeableDelay = 0.002;
// In seconds. Up to here, a larger batch that is no worse is kept, since it saves the executor's CPU.
constexpr double kHarmlessLatency = 0.1;

// A batch with fewer rows than this share of the size was cut by something else.
constexpr double kFullShare = 0.7;

// A step down idles part of a server for a round, so it is tried only where that is small and short, in seconds.
constexpr double kFewRequests = 10;
constexpr double kCheapRound = 0.5;

constexpr double kCautiousStep = 1.25;
constexpr unsigned kCooldown = 2;
constexpr unsigned kLongestCooldown = 256;

double timeout_of(const Ended& ended) {
  return to_seconds(std::min(ended.timeouts.request_timeout, ended.timeouts.retry_deadline));
}

}  // namespace

std::size_t Tuner::whole_limit() const { return static_cast<std::size_t>(std::max(1.0, limit_)); }

bool Tuner::admits(std::size_t in_flight, TimePoint now) const {
  return limit_is_fixed_ ||
         (in_flight < whole_limit() && now >= paced_until_ && (in_flight < widest_ || now >= widening_.ready_at()));
}

TimePoint Tuner::next_admission(TimePoint now) const {
  return std::min(paced_until_ > now ? paced_until_ : kNever,
                  widening_.ready_at() > now ? widening_.ready_at() : kNever);
}

std::size_t Tuner::samples_wanted() const {
  // Steps in the batch size are large, and show through more noise.
  const double error = kStandardError * (trial_ == Trial::kRows ? 4 : 1);
  return std::clamp(static_cast<std::size_t>(noise_ / (error * error)), whole_limit(), kLongestRound * whole_limit());
}

double Tuner::longest_sample() const {
  const double step = trial_ == Trial::kRows ? static_cast<double>(rows_) / static_cast<double>(rows_before_trial_) : 1;
  return 3 * step * before_trial_.latency;
}

void Tuner::set_rows(std::size_t rows) {
  current_in_flight_ = std::exchange(rows_, rows) == rows ? current_in_flight_ : 0;
}

std::uint64_t Tuner::on_send(const Sent& sent) {
  round_.reached_limit |= sent.position >= whole_limit();
  if (sent.position > widest_) {
    widest_ = sent.position;
    widening_.spend(1, last_latency_ > 0 ? limit_ / (kWideningShare * last_latency_) : 0, sent.at);
  }
  const bool is_current = sent.tuned_rows == 0 || sent.tuned_rows == rows_;
  // Behind smaller batches, a larger one would wait less than it will once all are large.
  const bool is_settled = trial_ != Trial::kRows || 4 * current_in_flight_ >= 3 * batches_in_flight_;
  if (sent.is_batch) {
    ++batches_in_flight_;
    current_in_flight_ += is_current ? 1 : 0;
    if (!ramp_ && !round_.is_full && is_current && is_settled) {
      round_.last_sent_at = sent.at;
      round_.is_full = ++round_.sent >= samples_wanted() && sent.at - round_.start >= kShortestRound;
      return round_.id;
    }
  }
  return 0;
}

void Tuner::on_end(const Sent& sent) {
  ++ended_;
  round_.ended += sent.round != 0 && sent.round == round_.id ? 1 : 0;
  if (sent.is_batch) {
    --batches_in_flight_;
    current_in_flight_ -= current_in_flight_ > 0 && (sent.tuned_rows == 0 || sent.tuned_rows == rows_) ? 1 : 0;
  }
}

void Tuner::learn_from(const Sent& sent, const Ended& ended) {
  const AttemptOutcome outcome = ended.outcome;
  if (outcome == AttemptOutcome::kSuccess) {
    on_success(sent, ended);
  } else if (outcome == AttemptOutcome::kTimeout) {
    on_timeout(sent, ended);
  } else if (outcome == AttemptOutcome::kRejection || outcome == AttemptOutcome::kUnavailable) {
    on_rejection(sent);
  } else if (outcome == AttemptOutcome::kThrottled) {
    on_throttled(sent);
  }
}

void Tuner::on_success(const Sent& sent, const Ended& ended) {
  const TimePoint now = ended.at;
  const double latency = std::max(to_seconds(now - sent.at), 1e-6);
  const double timeout = timeout_of(ended);
  pace(latency, ended);
  succeeded_at_ = now;
  last_latency_ = latency;
  if (ramp_) {
    if (sent.is_batch) {
      ramp_up(sent, latency, timeout, now);
    }
    return;
  }
  if (sent.round == round_.id) {
    const double counted = std::min(latency, longest_sample());
    ++round_.samples;
    round_.sums.latency += counted;
    round_.sums.rows += static_cast<double>(sent.rows);
    round_.latency_squares += counted * counted;
  }
  round_.is_full |= round_.sent >= samples_wanted() && now - round_.start >= kShortestRound;
  if (round_.is_full && (round_.ended == round_.sent || to_seconds(now - round_.last_sent_at) >= longest_sample())) {
    close_round(sent, timeout);
    begin_round(now);
  }
}

// Batches grow along, for as long as the larger ones take no longer. The first step is small, since they often do.
void Tuner::ramp_up(const Sent& sent, double latency, double timeout, TimePoint now) {
  ramp_->on_reply(latency, sent.position, sent.number - std::min(sent.number, ended_), timeout, now);
  limit_ = std::min(ramp_->limit(), most_limit_);
  const bool is_quick = latency <= ramp_->base() * kQuick;
  if (ramps_rows_ && sent.tuned_rows == rows_) {
    const double step = std::min(rows_ == kFirstRows ? 2 : kRampRowsStep, ramp_->room_for_rows(timeout));
    quick_rows_ = is_quick ? rows_ : quick_rows_;
    if (!is_quick || step < 2) {
      stop_ramping_rows();
      ramp_->extend(now);
    } else if (static_cast<double>(sent.rows) >= kFullShare * static_cast<double>(rows_)) {
      set_rows(static_cast<std::size_t>(std::min(kMostRows, static_cast<double>(rows_) * step)));
    }
  }
  // While replies are quick, something else holds the requests back, and may let go.
  if (ramp_->has_stalled(now) && (!is_quick || (sent.tuned_rows != 0 && !ramps_rows_))) {
    end_ramp(sent, std::floor(ramp_->proven() * kAfterRamp) + 1, latency);
    begin_round(now);
  }
}

void Tuner::stop_ramping_rows() {
  if (std::exchange(ramps_rows_, false)) {
    set_rows(quick_rows_);
  }
}

void Tuner::end_ramp(const Sent& last, double limit, double latency) {
  stop_ramping_rows();
  const auto rows = static_cast<double>(last.tuned_rows != 0 ? std::min(last.rows, rows_) : last.rows);
  limit_ = std::min(limit_, limit);
  limit_step_ = kCautiousStep;
  unloaded_ = {ramp_->base(), rows};
  before_trial_ = {std::max(latency, ramp_->base()), rows};
  ramp_.reset();
}

void Tuner::on_throttled(const Sent& sent) {
  // A quota may count rows.
  if (sent.tuned_rows > quick_rows_) {
    stop_ramping_rows();
  }
  if (trial_ == Trial::kRows) {
    on_rejection(sent);
  }
}

void Tuner::close_round(const Sent& last, double timeout) {
  // Either the server has a limit that it does not call 413, or bad rows are so common that small batches do better.
  if (2 * round_.rejected > round_.sent && round_.rejected_rows > 0) {
    trial_ == Trial::kRows ? cool_down_rows() : shrink_rows(static_cast<double>(round_.rejected_rows));
    return undo_trial();
  }
  const auto stragglers = static_cast<double>(round_.sent - round_.ended);
  const double samples = static_cast<double>(round_.samples) + stragglers;
  if (samples == 0) {
    return;
  }
  const double longest = longest_sample();
  const Reading reading{
      (round_.sums.latency + (stragglers * longest)) / samples,
      round_.samples > 0 ? round_.sums.rows / static_cast<double>(round_.samples) : static_cast<double>(last.rows)};
  const double squares = (round_.latency_squares + (stragglers * longest * longest)) / samples;
  noise_ = reading.latency > timeout * kComfortable ? 0 : std::max(0.0, (squares / std::pow(reading.latency, 2)) - 1);
  const bool is_kept = trial_ == Trial::kRows       ? keep_rows(reading, timeout)
                       : trial_ == Trial::kLimit    ? keep_limit(reading)
                       : trial_ == Trial::kNarrower ? keep_narrower(reading)
                                                    : trial_ == Trial::kNone || keep_lower_limit(reading);
  if (is_kept) {
    trial_ = Trial::kNone;
    steer(reading, last.tuned_rows != 0, timeout);
  } else {
    undo_trial();
  }
}

double Tuner::queueing(const Reading& reading) const {
  return reading.latency / (unloaded_.latency * std::max(1.0, reading.rows / unloaded_.rows));
}

void Tuner::cool_down_rows() {
  rows_cooldown_ = std::exchange(next_rows_cooldown_, std::min(2 * next_rows_cooldown_, kLongestCooldown));
}

bool Tuner::keep_rows(const Reading& reading, double timeout) {
  const double cost = reading.row_cost() / before_trial_.row_cost();
  were_rows_free_ = reading.latency < kSomeQueue * before_trial_.latency;
  const double worthwhile = were_rows_free_ ? 1 : reading.latency < timeout * kComfortable ? 0.9 : 0.65;
  if (cost > (reading.latency < kHarmlessLatency ? 1.2 : worthwhile)) {
    cool_down_rows();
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
    limit_cooldown_ = kCooldown;
    failed_steps_ += round_.reached_limit ? 1 : 0;
    return false;
  }
  failed_steps_ = 0;
  limit_step_ = std::min(3.0, limit_step_ * kCautiousStep);
  return true;
}

// Some servers do more with fewer requests, such as Python's, whose threads contend for one lock.
bool Tuner::keep_narrower(const Reading& reading) {
  const bool is_no_worse = limit_ / limit_before_trial_ * before_trial_.row_cost() / reading.row_cost() >= 1;
  failed_steps_to_narrow_ = is_no_worse ? 1 : std::min(4 * failed_steps_to_narrow_, kLongestCooldown);
  failed_steps_ = is_no_worse ? 1 : 0;
  return is_no_worse;
}

// Where the latency has not followed, the queue is not ours, or the model has become slower.
bool Tuner::keep_lower_limit(const Reading& reading) {
  const bool has_followed = reading.latency / before_trial_.latency < (1 + (limit_ / limit_before_trial_)) / 2;
  if (!has_followed) {
    unloaded_ = reading;
  }
  return has_followed;
}

void Tuner::steer(const Reading& reading, bool tunes_rows, double timeout) {
  if (unloaded_.latency == 0) {
    unloaded_ = reading;
  } else if (reading.latency < unloaded_.latency) {
    // Halfway, since the quickest round is partly luck.
    unloaded_ = Reading{(reading.latency + unloaded_.latency) / 2, reading.rows};
  }
  const double load = queueing(reading);
  const double headroom = timeout * kComfortable / reading.latency;
  rows_cooldown_ -= rows_cooldown_ > 0 ? 1 : 0;
  limit_cooldown_ -= limit_cooldown_ > 0 ? 1 : 0;
  before_trial_ = reading;

  const bool is_full =
      reading.rows >= kFullShare * static_cast<double>(rows_) && static_cast<double>(rows_) < kMostRows;
  const bool may_widen = !limit_is_fixed_ && limit_cooldown_ == 0 && round_.reached_limit && limit_ < most_limit_;
  if (reading.latency > timeout * kDangerous && load > kClearQueue && limit_ > 0.5 && !limit_is_fixed_) {
    shrink_limit(std::max(0.5, kSomeQueue / load));
  } else if (reading.latency / (limit_ > 0.5 && !limit_is_fixed_ ? load : 1) > timeout * kDangerous && tunes_rows &&
             rows_ > 1) {
    shrink_rows(reading.rows);
    unloaded_ = reading;
  } else if (load > kLongQueue && reading.latency - unloaded_.latency > kNoticeableDelay && !limit_is_fixed_) {
    if (limit_ > 2) {
      trial_ = Trial::kLowerLimit;
      limit_before_trial_ = limit_;
      shrink_limit(std::max(0.7, 2 / limit_));
    } else {
      // The queue is not ours, or the model has become slower.
      unloaded_ = reading;
    }
  } else if (tunes_rows && rows_cooldown_ == 0 && rows_step(reading.latency, timeout) >= 2 && is_full &&
             may_grow_rows_) {
    try_rows(rows_step(reading.latency, timeout));
  } else if (failed_steps_ >= failed_steps_to_narrow_ && !limit_is_fixed_ && round_.reached_limit && limit_ >= 2 &&
             limit_ <= kFewRequests && reading.latency < kCheapRound) {
    trial_ = Trial::kNarrower;
    limit_before_trial_ = std::exchange(limit_, std::floor(limit_ * 0.6));
  } else if (may_widen && (headroom >= 1 || load < kSomeQueue || limit_ < 1)) {
    try_limit(headroom);
  }
}

// A model that is slow whatever it is sent still gets larger batches, as far as no timeout can come of it.
double Tuner::rows_step(double latency, double timeout) const {
  const double room = timeout * kRisky / latency;
  const double safe =
      std::max(timeout * kComfortable / latency, were_rows_free_ && room >= 4 ? kRowsStep : std::min(room, 2.0));
  return std::min(safe, next_rows_cooldown_ > kFirstRowsCooldown ? 2.0 : kRowsStep);
}

void Tuner::try_rows(double step) {
  trial_ = Trial::kRows;
  rows_before_trial_ = rows_;
  set_rows(static_cast<std::size_t>(std::min(kMostRows, static_cast<double>(rows_) * step)));
}

void Tuner::try_limit(double headroom) {
  trial_ = Trial::kLimit;
  limit_before_trial_ = limit_;
  // Even if the whole step turns into a queue, the latency stays short of a timeout.
  const double step = std::min(limit_step_, std::max(2 * headroom, kCautiousStep));
  limit_ = limit_ < 1 ? std::min(1.0, limit_ * std::max(step, kCautiousStep))
                      : std::min(most_limit_, std::max(std::floor(limit_) + 1, std::floor(limit_ * step)));
}

void Tuner::on_rejection(const Sent& sent) {
  if (sent.round != 0 && sent.round == round_.id) {
    ++round_.rejected;
    round_.rejected_rows = sent.tuned_rows != 0 ? std::max(round_.rejected_rows, sent.rows) : round_.rejected_rows;
  }
}

void Tuner::on_timeout(const Sent& sent, const Ended& ended) {
  const TimePoint now = ended.at;
  pace(to_seconds(now - sent.at), ended);
  // While others are answered in good time, it was a straggler.
  const bool is_alone = succeeded_at_ > sent.at && last_latency_ < timeout_of(ended) * kComfortable &&
                        sent.tuned_rows <= (ramp_ ? quick_rows_ : rows_) && trial_ != Trial::kRows;
  if (sent.at < backed_off_at_ || is_alone) {
    return;
  }
  if (ramp_ && ramp_->has_begun()) {
    end_ramp(sent, ramp_->proven(), 0);
  }
  undo_trial();
  shrink_limit(0.5);
  if (sent.tuned_rows != 0) {
    shrink_rows(static_cast<double>(sent.rows));
    // What was measured at the larger size says nothing of this one.
    unloaded_ = sent.rows > 1 ? Reading{} : unloaded_;
  }
  backed_off_at_ = now;
  begin_round(now);
}

void Tuner::undo_trial() {
  if (trial_ == Trial::kRows) {
    set_rows(rows_before_trial_);
  } else if (trial_ != Trial::kNone) {
    limit_ = limit_before_trial_;
  }
  trial_ = Trial::kNone;
}

void Tuner::shrink_rows(double rows) {
  set_rows(std::max<std::size_t>(1, std::min(rows_, static_cast<std::size_t>(rows)) / 2));
  quick_rows_ = rows_;
  rows_cooldown_ = kCooldown;
  next_rows_cooldown_ = std::max(next_rows_cooldown_, 2 * kFirstRowsCooldown);
}

void Tuner::shrink_limit(double factor) {
  if (!limit_is_fixed_) {
    limit_ = std::max(kLeastConcurrency, limit_ >= 2 ? std::max(1.0, std::floor(limit_ * factor)) : limit_ * factor);
    limit_step_ = kCautiousStep;
    limit_cooldown_ = limit_ < 1 ? 0 : kCooldown;
  }
}

// At a concurrency of 1/n, a request is followed by n - 1 times its length of silence.
void Tuner::pace(double latency, const Ended& ended) {
  if (limit_ < 1) {
    const Timeouts& timeouts = ended.timeouts;
    const Duration longest = std::min(timeouts.request_timeout, timeouts.retry_deadline / 8);
    paced_until_ = ended.at + std::min(from_seconds(latency * ((1 / limit_) - 1)), longest);
  }
}

}  // namespace sluice
