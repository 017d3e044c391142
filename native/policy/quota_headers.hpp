#pragma once

#include <optional>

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

// Reads x-ratelimit-* as OpenAI, GitHub and others write them, Anthropic's own, and both forms of the IETF's
// RateLimit. `now` is when the request left.
QuotaHeaders read_quota_headers(const Headers& headers, WallTime now);

}  // namespace sluice
