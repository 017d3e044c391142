#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "clock.hpp"
#include "headers.hpp"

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
  std::optional<QuotaState> input_tokens;
  std::optional<QuotaState> output_tokens;
};

// A quota's three headers have "limit", "remaining" and "reset" between these two.
struct QuotaNames {
  std::optional<QuotaState> QuotaHeaders::* quota;
  std::string_view prefix;
  std::string_view suffix;
};

// Spares most replies the search.
bool may_state_quota(const Headers& headers);

// Reads those of these `names`, then x-ratelimit-* and each form of the IETF's RateLimit. `now` is when the request
// left.
QuotaHeaders read_quota_headers(const Headers& headers, std::span<const QuotaNames> names, WallTime now);

}  // namespace sluice
