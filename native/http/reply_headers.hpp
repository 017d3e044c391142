#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clock.hpp"
#include "message.hpp"

namespace sluice {

// The path and query that a 307 or 308 leads to, if that is within the same origin. Empty otherwise.
std::string redirect_of(const Reply& reply, std::string_view origin);

// How long a reply's Retry-After or retry-after-ms asks to wait; zero without a readable one. A date is measured from
// the reply's own Date where it has one, so that the two clocks need not agree.
Duration retry_after(const Reply& reply, WallTime now);

// How far the server's clock is ahead of ours, if that is too far for a signature to be valid.
std::optional<Duration> clock_skew(const Reply& reply, WallTime signed_at);

}  // namespace sluice
