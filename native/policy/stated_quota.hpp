#pragma once

#include <optional>

#include "clock.hpp"
#include "headers.hpp"
#include "pacer.hpp"

namespace sluice {

// What a reply's headers say of a quota.
struct QuotaState {
  double remaining = 0;
  // Until the window ends, or the bucket is full again.
  Duration reset{};
  // 0 where they do not say.
  double limit = 0;
};

struct QuotaHeaders {
  std::optional<QuotaState> requests;
  std::optional<QuotaState> tokens;
};

// Reads x-ratelimit-* as OpenAI, GitHub and others write them, and both forms of the IETF's RateLimit.
QuotaHeaders read_quota_headers(const Headers& headers, WallTime now);

// Spreads what is left of a stated quota over the time that is left. Others who draw on it get their share.
class StatedQuota {
 public:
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
  Duration window_{};
  Pacer pacer_;
};

}  // namespace sluice
