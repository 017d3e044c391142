#pragma once

// The first state of a call that takes over rows of a settled one. Each is empty where those may not be sent again.

#include <optional>

#include "call.hpp"

namespace sluice::successor {

std::optional<CallState> of_split(const Call& settled);
// The request was at fault, and its rows go out in another form.
std::optional<CallState> of_reencoding(const Call& settled);
// For rows that the codec wants a better answer to.
std::optional<CallState> of_row_retry(const Call& settled, TimePoint now);
// Its reply has met retryWhen.
std::optional<CallState> of_pending(const Call& settled, Duration retry_after, TimePoint now);
// A redirect ends no wait.
CallState of_redirect(const Call& settled);
// Its wait counts from `moved_up_at` at the earliest: when a job that it may have stood behind was done.
std::optional<CallState> of_follow_up(const Call& settled, Duration delay, TimePoint moved_up_at, TimePoint now);

}  // namespace sluice::successor
