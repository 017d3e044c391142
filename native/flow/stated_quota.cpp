#include "stated_quota.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

// What a reply says of a window this short is out of date when it comes.
constexpr Duration kShortWindow = 2s;
constexpr double kNearlyUsedUp = 0.03;
constexpr double kDecay = 0.9;
// Each may take more than its share so far, or one that joins late would never get any.
constexpr double kShareGrowth = 1.5;

// A full bucket is worth a whole window of the job's time, so most of it is spent early.
constexpr double kFrontLoading = 8;

}  // namespace

bool StatedQuota::is_nearly_used_up() const { return window_ <= kShortWindow && remaining_ < kNearlyUsedUp * limit_; }

void StatedQuota::spend(double amount, TimePoint now) {
  spent_ += amount;
  if (stated_at_ != kLongAgo && amount > 0) {
    last_amount_ = amount;
    plan(amount, now);
  }
  spent_at_ = now;
}

void StatedQuota::update(const QuotaState& state, double spent, TimePoint sent_at, TimePoint now) {
  limit_ = state.limit >= 1 ? state.limit : std::max(limit_, state.remaining + 1);
  window_ = std::max<Duration>({window_, std::chrono::ceil<std::chrono::seconds>(state.reset), 1s});
  // Servers count a request when it arrives, so a slow reply may be older than the last.
  if (sent_at >= stated_at_) {
    if (state.remaining < remaining_) {
      own_use_ = (kDecay * own_use_) + spent - (used_up_at_ - remaining_);
      all_use_ = (kDecay * all_use_) + remaining_ - state.remaining;
    }
    remaining_ = state.remaining;
    stated_at_ = sent_at;
    used_up_at_ = spent + state.remaining;
    resets_at_ = sent_at + state.reset;
    planned_ = state.remaining;
    plan_from_ = spent;
    is_plan_stated_ = true;
    if (window_ > kShortWindow) {
      pacer_ = {};
      plan(last_amount_, std::min(spent_at_, now));
    }
  }
}

void StatedQuota::plan(double amount, TimePoint now) {
  const double share = all_use_ > 0 ? std::min(1.0, kShareGrowth * own_use_ / all_use_) : 1;
  if (is_window_known_ && now >= resets_at_) {
    planned_ = limit_;
    plan_from_ = std::exchange(is_plan_stated_, false) ? plan_from_ : spent_ - amount;
    resets_at_ = now + window_;
  }
  const double left = (share * planned_) - (spent_ - plan_from_);
  const double front_loading = is_window_known_ ? std::max(1.0, kFrontLoading * share) : 1;
  if (window_ <= kShortWindow || now >= resets_at_) {
    pacer_.spend(amount, 0.99 * std::max(limit_, amount) / to_seconds(window_), now);
  } else {
    pacer_.hold_until(left < amount ? resets_at_
                                    : now + from_seconds(to_seconds(resets_at_ - now) * amount /
                                                         ((front_loading * left) + amount + 1e-9)));
  }
}

Tokens StatedQuotas::spend(Tokens cost, TimePoint now) {
  requests_.spend(1, now);
  if (cost.total() > 0) {
    tokens_.spend(cost.total(), now);
    input_tokens_.spend(cost.input, now);
    output_tokens_.spend(cost.output, now);
  }
  find_ready_at();
  return {input_tokens_.spent(), output_tokens_.spent()};
}

void StatedQuotas::update(const QuotaHeaders& stated, std::uint64_t number, Tokens spent, TimePoint sent_at,
                          TimePoint now) {
  const auto apply = [&](StatedQuota& quota, const std::optional<QuotaState>& state, double total) {
    if (state) {
      quota.update(*state, total, sent_at, now);
      find_ready_at();
    }
  };
  apply(requests_, stated.requests, static_cast<double>(number));
  apply(tokens_, stated.tokens, spent.total());
  apply(input_tokens_, stated.input_tokens, spent.input);
  apply(output_tokens_, stated.output_tokens, spent.output);
}

void StatedQuotas::find_ready_at() {
  ready_at_ = std::max({requests_.ready_at(), tokens_.ready_at(), input_tokens_.ready_at(), output_tokens_.ready_at()});
}

}  // namespace sluice
