#include "flow_control.hpp"

#include <algorithm>

#include "latency_control.hpp"
#include "refusal_control.hpp"
#include "stated_quota.hpp"

namespace sluice {

FlowControl::FlowControl(std::size_t most_concurrency, std::size_t urls)
    : latency_(std::make_unique<LatencyControl>(most_concurrency)),
      refusals_(std::make_unique<RefusalControl>()),
      quotas_(std::make_unique<StatedQuotas>()),
      has_one_url_(urls == 1) {}
FlowControl::FlowControl(FlowControl&& other) noexcept = default;
FlowControl::~FlowControl() = default;

void FlowControl::set_alone(bool is_alone) { latency_->set_alone(is_alone); }
void FlowControl::begin_query() { *refusals_ = RefusalControl(sent_); }

std::size_t FlowControl::concurrency() const {
  return std::min(fixed_concurrency_ != 0 ? fixed_concurrency_ : latency_->slots(), refusals_->allowance().in_flight());
}
std::size_t FlowControl::batch_rows() const { return latency_->batch().rows(); }
bool FlowControl::is_sizing_batches() const { return latency_->batch().is_growing(); }
bool FlowControl::is_shut_out() const { return refusals_->is_shut_out(); }

TimePoint FlowControl::ready_at(std::size_t in_flight) const {
  const TimePoint slot_at = fixed_concurrency_ == 0          ? latency_->ready_at(in_flight)
                            : in_flight < fixed_concurrency_ ? kLongAgo
                                                             : kNever;
  return std::max({slot_at, refusals_->ready_at(in_flight), quotas_->ready_at()});
}

void FlowControl::on_send(Sent& sent, std::size_t in_flight) {
  sent.number = ++sent_;
  sent.position = in_flight;
  sent.tokens_spent = quotas_->spend(sent.cost, sent.at);
  // A quota may count requests, so no part of a batch weighs less than a whole one.
  const double batches = sent.tuned_rows > 0 ? static_cast<double>(sent.rows) / static_cast<double>(batch_rows()) : 1;
  sent.weight = sent.cost.total() > 0 ? sent.cost.total() : std::max(1.0, batches);
  latency_->on_send(sent);
  refusals_->on_send(sent, latency_->latency(), latency_->rounds().spread());
}

void FlowControl::on_quota(const Sent& sent, const QuotaHeaders& stated, TimePoint now) {
  if (has_one_url_) {
    quotas_->update(stated, sent, now);
  }
}

void FlowControl::on_end(const Sent& sent) { latency_->on_end(sent); }

void FlowControl::learn_from(const Sent& sent, Ended ended) {
  ended.retry_after = has_one_url_ ? ended.retry_after : Duration{};
  const std::size_t rows = batch_rows();
  // Rows that were read for a batch which has since proved too large say nothing of the load.
  const auto is_explained = [&] {
    return (sent.tuned_rows > rows && sent.rows > 2 * rows) || quotas_->explains_refusal(sent, ended.at);
  };
  if (ended.kind == Ended::Kind::kAnswer) {
    using enum BatchSize::Limit;
    quotas_->on_answer(sent);
    refusals_->on_answer(sent, std::min(sent.position, latency_->rounds().in_flight() + 1), ended.at);
    const bool is_paced = sent.cost.total() == 0 && quotas_->ready_at() > ended.at;
    latency_->on_answer(sent, ended,
                        refusals_->allowance().may_be_quota() ? kUnknownQuota
                        : is_paced                            ? kRequests
                                                              : kNone);
  } else if (ended.kind != Ended::Kind::kRefusal) {
    refusals_->skip(sent);
    latency_->on_failure(sent, ended);
  } else if (refusals_->on_refusal(sent, ended, is_explained(), latency_->latency())) {
    latency_->on_full(sent);
  }
  if (batch_rows() < rows) {
    refusals_->on_smaller_batches();
  }
  if (sent.tuned_rows > 0) {
    latency_->follow_others(ended.job_largest_answer);
  }
}

}  // namespace sluice
