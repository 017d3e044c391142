#pragma once

#include <algorithm>
#include <cstddef>

#include "fleet.hpp"
#include "stated_quota.hpp"
#include "throttle.hpp"
#include "tuner.hpp"

namespace sluice {

// How much a model is sent: what its latency, its refusals and its stated quotas all allow.
class FlowControl {
 public:
  FlowControl(std::size_t most_concurrency, std::size_t urls) : tuner_(most_concurrency), has_one_url_(urls == 1) {}

  Tuner& tuner() { return tuner_; }

  // At least 1. `fixed` is the user's, or 0.
  [[nodiscard]] std::size_t concurrency(std::size_t fixed) const {
    return std::min(fixed != 0 ? fixed : static_cast<std::size_t>(std::max(1.0, tuner_.concurrency())),
                    throttle_.cap());
  }

  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const {
    return tuner_.admits(in_flight, now) && throttle_.admits(in_flight, now) && now >= quotas_.ready_at();
  }

  [[nodiscard]] TimePoint next_admission(TimePoint now) const {
    return std::min({tuner_.next_admission(now), throttle_.next_admission(now),
                     quotas_.ready_at() > now ? quotas_.ready_at() : kNever});
  }

  // `in_flight` is with it.
  void on_send(Call& call, std::size_t in_flight) {
    Attempt& attempt = call.attempt;
    attempt.position = in_flight;
    throttle_.on_send(attempt, call.spec.rows);
    tuner_.on_send(call);
    attempt.tokens_spent = quotas_.spend(call.spec.cost, attempt.sent_at);
  }

  // For every attempt, and then again if it counts. `in_flight` is without it.
  void on_end(const Call& call) { tuner_.on_end(call); }

  void learn_from(const Call& call, std::size_t in_flight, TimePoint now) {
    const Attempt& attempt = call.attempt;
    const CallState& state = call.state();
    if (has_one_url_) {
      quotas_.update(attempt.quota, attempt.number, attempt.tokens_spent, attempt.sent_at, now);
    }
    if (state.outcome == AttemptOutcome::kSuccess) {
      throttle_.on_success(attempt, quotas_.is_nearly_used_up(), now);
      // No quota has a batch halved down to one row, so the refusals were about size.
      if (state.split_after == AttemptOutcome::kThrottled && call.spec.rows == 1 && state.attempts == 1) {
        throttle_.forget_rate();
      }
      // A quota of rows is used badly by a few large requests.
      const double rate = throttle_.rows_per_second();
      tuner_.set_may_grow_rows(rate == 0 || rate >= kLeastRequestsPerSecond * static_cast<double>(tuner_.batch_rows()));
    } else if (state.suspicion.chance_alone < kChanceOfBadRow || (attempt.retry_after > Duration{} && !has_one_url_)) {
      // A quota of rows or tokens also refuses a large request while small ones pass, so this takes more evidence.
      if (state.outcome == AttemptOutcome::kThrottled && attempt.retry_after == Duration{} &&
          state.suspicion.chance_alone < kChanceOfNoQuota) {
        throttle_.forget_rate();
      }
      return;
    } else if (state.outcome == AttemptOutcome::kThrottled || (state.status == 503 && !attempt.endpoint->ejected())) {
      throttle_.on_refusal(attempt, call.spec.rows, in_flight, now);
    }
    tuner_.learn_from(call, now);
  }

 private:
  // A call that fails alone this surely says nothing of the load.
  static constexpr double kChanceOfBadRow = 0.02;
  static constexpr double kChanceOfNoQuota = 1e-3;
  static constexpr double kLeastRequestsPerSecond = 50;

  Tuner tuner_;
  // What a server says of its quota does not hold for the servers of other URLs.
  bool has_one_url_;
  Throttle throttle_;
  StatedQuotas quotas_;
};

}  // namespace sluice
