// How a service hands settled calls to their tasks, and when that is worth waking one.

#include <utility>

#include "service.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Replies this quick, or small ones this close together, are worth collecting before a task is woken.
constexpr Duration kQuickReply = 1ms;
// So are those this slow, beside which a task's slice of waiting is short.
constexpr Duration kSlowReply = 1s;
constexpr std::size_t kSmallExchangeBytes = std::size_t{64} * 1024;

}  // namespace

void Service::deliver(ModelEntry& entry, TimePoint now) {
  for (CallPtr& call : entry.dispatcher.settled()) {
    const std::shared_ptr<Caller> stream = call->spec.caller;
    const bool has_failed = call->state().verdict == Verdict::kFailed;
    const bool is_small = call->spec.request->body_size() + call->attempt.reply.body.size() < kSmallExchangeBytes;
    const TimePoint last = std::exchange(delivered_at_, now);
    const bool is_next_near = (is_small ? last : call->attempt.sent_at) > now - kQuickReply;
    // The task refunds a budget's reserves, for which other requests may wait.
    const bool is_slow = call->attempt.sent_at < now - kSlowReply && entry.budget == nullptr;
    const bool can_wait = call->state().verdict == Verdict::kAnswered && entry.dispatcher.has_unsent(*stream) &&
                          (is_slow || (is_next_near && !limiter_.limits().has_rate()));
    Member* member = call->attempt.reserved > 0 ? member_of(*stream) : nullptr;
    if (member != nullptr && call->state().verdict == Verdict::kAnswered) {
      ++member->unread;
      member->delivered_at = now;
    }
    static_cast<StreamContext&>(*stream).completions().deliver(std::move(call), !can_wait);
    if (has_failed) {
      remove_stream(*stream);
    }
  }
  entry.dispatcher.settled().clear();
}

}  // namespace sluice
