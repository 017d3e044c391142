#include "flow_control.hpp"

#include <algorithm>

namespace sluice {
namespace {

// A call that fails alone this surely says nothing of the load.
constexpr double kChanceOfBadRow = 0.02;
constexpr double kChanceOfNoQuota = 1e-3;
constexpr double kLeastRequestsPerSecond = 50;

}  // namespace

void FlowControl::fix_concurrency(std::size_t concurrency) {
  fixed_concurrency_ = concurrency;
  tuner_.set_concurrency_is_fixed(concurrency != 0);
}

std::size_t FlowControl::concurrency() const {
  const auto tuned = static_cast<std::size_t>(std::max(1.0, tuner_.concurrency()));
  return std::min(fixed_concurrency_ != 0 ? fixed_concurrency_ : tuned, throttle_.cap());
}

TimePoint FlowControl::next_admission(TimePoint now) const {
  return std::min({tuner_.next_admission(now), throttle_.next_admission(now),
                   quotas_.ready_at() > now ? quotas_.ready_at() : kNever});
}

void FlowControl::on_send(Sent& sent, std::size_t in_flight) {
  sent.number = ++sent_;
  sent.position = in_flight;
  throttle_.on_send(sent);
  sent.round = tuner_.on_send(sent);
  sent.tokens_spent = quotas_.spend(sent.cost, sent.at);
}

void FlowControl::on_quota(const Sent& sent, const QuotaHeaders& stated, TimePoint now) {
  if (has_one_url_) {
    quotas_.update(stated, sent.number, sent.tokens_spent, sent.at, now);
  }
}

void FlowControl::learn_from(const Sent& sent, const Ended& ended, std::size_t in_flight) {
  const bool is_throttled = ended.outcome == AttemptOutcome::kThrottled;
  if (ended.outcome == AttemptOutcome::kSuccess) {
    throttle_.on_success(sent, quotas_.is_nearly_used_up(), ended.at);
    // No quota has a batch halved down to one row, so the refusals were about size.
    if (ended.is_last_split) {
      throttle_.forget_rate();
    }
    // A quota of rows is used badly by a few large requests.
    const double rate = throttle_.rows_per_second();
    tuner_.set_may_grow_rows(rate == 0 || rate >= kLeastRequestsPerSecond * static_cast<double>(tuner_.batch_rows()));
  } else if (ended.chance_alone < kChanceOfBadRow || (ended.retry_after > Duration{} && !has_one_url_)) {
    // A quota of rows or tokens also refuses a large request while small ones pass, so this takes more evidence.
    if (is_throttled && ended.retry_after == Duration{} && ended.chance_alone < kChanceOfNoQuota) {
      throttle_.forget_rate();
    }
    return;
  } else if (is_throttled || (ended.status == 503 && !ended.is_endpoint_ejected)) {
    throttle_.on_refusal(sent, ended, in_flight);
  }
  tuner_.learn_from(sent, ended);
}

}  // namespace sluice
