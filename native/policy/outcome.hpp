#pragma once

// What can be read from an attempt that has ended.

#include "call.hpp"

namespace sluice {

// The protocol's own rules go before HTTP's.
AttemptOutcome outcome_of(const Exchange& ended, const StatusRules& rules);

event::AttemptEnded end_of(const Call& call);

Cause cause_of(const Exchange& failed);

// How long a reply's Retry-After asks to wait; zero without a readable one. A date is measured from the reply's own
// Date where it has one, so that the two clocks need not agree.
Duration retry_after(const Reply& reply, WallTime now);

}  // namespace sluice
