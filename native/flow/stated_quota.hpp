#pragma once

#include <cstdint>

#include "clock.hpp"
#include "quota_headers.hpp"
#include "rate_meter.hpp"
#include "tokens.hpp"

namespace sluice {

// Spreads what is left of a stated quota over the time that is left. Others who draw on it get their share.
class StatedQuota {
 public:
  // `window` is 0 where only the replies can show it.
  explicit StatedQuota(Duration window = {}) : window_(window), is_window_known_(window > Duration{}) {}

  [[nodiscard]] TimePoint ready_at() const { return pacer_.ready_at(); }

  // For a window so short that the replies come too late to plan by.
  [[nodiscard]] bool is_nearly_used_up() const;

  void spend(double amount, TimePoint now);
  // The running total, to be given back with the reply.
  [[nodiscard]] double spent() const { return spent_; }

  // From the reply to a request that left at `sent_at`, when the total was `spent`.
  void update(const QuotaState& state, double spent, TimePoint sent_at, TimePoint now);

 private:
  void plan(double amount, TimePoint now);

  double spent_ = 0;
  double last_amount_ = 0;
  TimePoint spent_at_;
  // The total at which the quota is used up, until `resets_at_`.
  double used_up_at_ = 0;
  TimePoint resets_at_ = kLongAgo;
  TimePoint stated_at_ = kLongAgo;
  double limit_ = 0;
  double remaining_ = 0;
  // Of late: what was spent here between two replies, and by how much the quota fell.
  double own_use_ = 0;
  double all_use_ = 0;
  Duration window_;
  bool is_window_known_;
  // With a known window: what is spread until `resets_at_`, counted from the total `plan_from_`.
  double planned_ = 0;
  double plan_from_ = 0;
  bool is_plan_stated_ = false;
  RateMeter pacer_;
};

// All the quotas that one model's replies may state.
class StatedQuotas {
 public:
  [[nodiscard]] TimePoint ready_at() const { return ready_at_; }
  [[nodiscard]] bool is_nearly_used_up() const { return requests_.is_nearly_used_up(); }

  // For one request. Gives the running totals, to be given back with its reply.
  Tokens spend(Tokens cost, TimePoint now);
  // From the reply to the request of that `number`.
  void update(const QuotaHeaders& stated, std::uint64_t number, Tokens spent, TimePoint sent_at, TimePoint now);

 private:
  // Every service counts tokens by the minute.
  static constexpr Duration kTokenWindow = std::chrono::minutes(1);

  void find_ready_at();

  StatedQuota requests_;
  StatedQuota tokens_{kTokenWindow};
  StatedQuota input_tokens_{kTokenWindow};
  StatedQuota output_tokens_{kTokenWindow};
  TimePoint ready_at_ = kLongAgo;
};

}  // namespace sluice
