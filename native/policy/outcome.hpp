#pragma once

// What can be read from an attempt that has ended.

#include "call.hpp"

namespace sluice {

AttemptOutcome meaning_in_http(unsigned status);

// The protocol's own rules go before HTTP's. `last_success` is the model's.
event::AttemptEnded end_of(const Attempt& ended, const Caller& caller, TimePoint last_success = kLongAgo);

Cause cause_of(const Attempt& failed, unsigned status);

// The path and query that a 307 or 308 leads to, if that is within the same origin. Empty otherwise.
std::string redirect_of(const Reply& reply, std::string_view origin);

// How long a reply's Retry-After or retry-after-ms asks to wait; zero without a readable one. A date is measured from
// the reply's own Date where it has one, so that the two clocks need not agree.
Duration retry_after(const Reply& reply, WallTime now);

}  // namespace sluice
