#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "quota_headers.hpp"
#include "rate_meter.hpp"
#include "sample.hpp"

namespace sluice {

// Spreads what is left of a stated quota over the time that is left. Others who draw on it get their share.
class StatedQuota {
 public:
  // `window` is 0 where only the replies can show it.
  explicit StatedQuota(Duration window = {}) : window_(window), is_window_known_(window > Duration{}) {}

  [[nodiscard]] TimePoint ready_at() const { return pacer_.ready_at(); }
  // The running total, to be given back with the reply.
  [[nodiscard]] double spent() const { return spent_; }

  // The reply has said that too little is left, and until when.
  [[nodiscard]] bool explains_refusal(double amount, TimePoint sent_at, TimePoint now) const {
    return stated_at_ >= sent_at && window_ > kShortWindow && remaining_ < 2 * amount && ready_at() > now;
  }

  void spend(double amount, TimePoint now) {
    spent_ += amount;
    last_amount_ = amount;
    if (stated_at_ != kLongAgo && amount > 0) {
      plan(amount, now);
    }
    spent_at_ = now;
  }

  // From the reply to a request that left at `sent_at`, when the total was `spent`.
  void update(const QuotaState& state, double spent, TimePoint sent_at, TimePoint now) {
    limit_ = state.limit >= 1 ? state.limit : std::max(limit_, state.remaining + 1);
    window_ = std::max<Duration>({window_, std::chrono::ceil<std::chrono::seconds>(state.reset), kShortWindow / 2});
    // Servers count a request when it arrives, so a slow reply may be older than the last.
    if (sent_at < stated_at_) {
      return;
    }
    if (state.remaining < remaining_) {
      own_use_ = (kDecay * own_use_) + spent - stated_spent_;
      all_use_ = (kDecay * all_use_) + remaining_ - state.remaining;
    }
    remaining_ = planned_ = state.remaining;
    stated_spent_ = plan_from_ = spent;
    stated_at_ = sent_at;
    resets_at_ = sent_at + state.reset;
    is_plan_stated_ = true;
    if (window_ > kShortWindow) {
      pacer_ = {};
      // More than the whole quota cannot have been taken.
      plan(last_amount_ > limit_ ? 0 : last_amount_, std::min(spent_at_, now));
    } else {
      follow_level(to_seconds(state.reset) / to_seconds(window_), now);
    }
  }

  // For each answer, after update(). Some servers state a quota only when they refuse.
  void on_answer(TimePoint sent_at) {
    if (stated_at_ != kLongAgo && sent_at > stated_at_) {
      stated_at_ = kLongAgo;
      pacer_ = {};
    }
  }

 private:
  // What a reply says of a window this short is out of date when it comes.
  static constexpr Duration kShortWindow = std::chrono::seconds(2);
  // The share of a short window that stays unused, since many executors cannot hit its brim.
  static constexpr double kReserve = 0.03;
  // An executor's share of the use goes by about ten replies.
  static constexpr double kDecay = 0.9;
  // A full bucket is worth a whole window of the job's time, so most of it is spent early.
  static constexpr double kFrontLoading = 8;

  void plan(double amount, TimePoint now) {
    // Each may take more than its share so far, or one that joins late would never get any.
    const double share = all_use_ > 0 ? std::min(1.0, 1.5 * own_use_ / all_use_) : 1;
    if (is_window_known_ && now >= resets_at_) {
      planned_ = limit_;
      plan_from_ = std::exchange(is_plan_stated_, false) ? plan_from_ : spent_ - amount;
      resets_at_ = now + window_;
    }
    const double left = (share * planned_) - (spent_ - plan_from_);
    const double turns = ((is_window_known_ ? std::max(1.0, kFrontLoading * share) : 1) * left) + amount + 1e-9;
    if (window_ <= kShortWindow || now >= resets_at_) {
      pacer_.spend(amount, part_ * std::max(limit_, amount) / to_seconds(window_), now);
    } else {
      // A stated time may be rounded down.
      pacer_.hold_until(left < amount ? resets_at_ + RateMeter::kSlack
                                      : now + from_seconds(to_seconds(resets_at_ - now) * amount / turns));
    }
  }

  // The part of a short window's rate that is taken falls to a little below its use whenever the quota runs low, and
  // then grows again. A bucket, which says exactly when it will be full, runs low at a quarter. The probes of a pause
  // say nothing of the share.
  void follow_level(double time_left, TimePoint now) {
    cut_ = cut_.at == kLongAgo ? Cut{stated_at_, now, stated_spent_, part_} : cut_;
    const double spent = stated_spent_ - cut_.spent;
    if (remaining_ + 1 >= limit_ * std::max(kReserve, time_left < 1 ? time_left - 0.5 : 0)) {
      part_ = std::min(1 - (kReserve / 3), cut_.part * (1 + std::pow(spent * kReserve / 9, 2)));
    } else if (stated_at_ >= std::max(cut_.at + window_, cut_.known_at)) {
      const double used = spent / limit_ * to_seconds(window_) / to_seconds(stated_at_ - cut_.at);
      part_ = (1 - (kReserve / 2)) *
              std::clamp(used / (1 - (kReserve / 3)), remaining_ > 0 || used * limit_ >= 2 ? part_ / 4 : part_, part_);
      cut_ = {stated_at_, now, stated_spent_, part_};
    }
  }

  struct Cut {
    TimePoint at = kLongAgo;
    TimePoint known_at;
    double spent = 0;
    double part = 0;
  };

  Duration window_;
  bool is_window_known_;
  double spent_ = 0;
  double last_amount_ = 0;
  TimePoint spent_at_;
  // What the latest reply has said, and the total when its request left.
  TimePoint stated_at_ = kLongAgo;
  TimePoint resets_at_ = kLongAgo;
  double limit_ = 0;
  double remaining_ = 0;
  double stated_spent_ = 0;
  // Of late: what was spent here between two replies, and by how much the quota fell.
  double own_use_ = 0;
  double all_use_ = 0;
  // What is spread until `resets_at_`, counted from the total `plan_from_`.
  double planned_ = 0;
  double plan_from_ = 0;
  bool is_plan_stated_ = false;
  double part_ = 1 - (kReserve / 3);
  Cut cut_;
  RateMeter pacer_;
};

// All the quotas that one model's replies may state: of requests, of tokens, and of input and output tokens.
class StatedQuotas {
 public:
  [[nodiscard]] TimePoint ready_at() const { return ready_at_; }

  [[nodiscard]] bool explains_refusal(const Sent& sent, TimePoint now) const {
    const Amounts amounts = amounts_of(0.5, sent.cost);
    return std::ranges::any_of(std::array{0, 1, 2, 3}, [&](int kind) {
      return quotas_.at(kind).explains_refusal(amounts.at(kind), sent.at, now);
    });
  }

  // For one request. Gives the running totals, to be given back with its reply.
  Tokens spend(Tokens cost, TimePoint now) {
    const Amounts amounts = amounts_of(1, cost);
    change([&](StatedQuota& quota, std::size_t kind) { quota.spend(amounts.at(kind), now); });
    return {quotas_[2].spent(), quotas_[3].spent()};
  }

  void update(const QuotaHeaders& stated, const Sent& sent, TimePoint now) {
    const std::array states{stated.requests, stated.tokens, stated.input_tokens, stated.output_tokens};
    const Amounts totals = amounts_of(static_cast<double>(sent.number), sent.tokens_spent);
    change([&](StatedQuota& quota, std::size_t kind) {
      if (const std::optional<QuotaState>& state = states.at(kind)) {
        quota.update(*state, totals.at(kind), sent.at, now);
      }
    });
  }

  void on_answer(const Sent& sent) {
    change([&](StatedQuota& quota, std::size_t /*kind*/) { quota.on_answer(sent.at); });
  }

 private:
  using Amounts = std::array<double, 4>;
  // Every service counts tokens by the minute.
  static constexpr Duration kTokenWindow = std::chrono::minutes(1);

  static Amounts amounts_of(double requests, Tokens tokens) {
    return {requests, tokens.total(), tokens.input, tokens.output};
  }

  template <typename Change>
  void change(const Change& one) {
    ready_at_ = kLongAgo;
    for (std::size_t kind = 0; kind < quotas_.size(); ++kind) {
      one(quotas_.at(kind), kind);
      ready_at_ = std::max(ready_at_, quotas_.at(kind).ready_at());
    }
  }

  std::array<StatedQuota, 4> quotas_{StatedQuota(), StatedQuota(kTokenWindow), StatedQuota(kTokenWindow),
                                     StatedQuota(kTokenWindow)};
  TimePoint ready_at_ = kLongAgo;
};

}  // namespace sluice
