#include "outbox.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// Replies this quick, or small ones this close together, are worth collecting before a task is woken.
constexpr Duration kQuickReply = std::chrono::milliseconds(1);
// So are those this slow, beside which a task's slice of waiting is short.
constexpr Duration kSlowReply = std::chrono::seconds(1);
constexpr std::size_t kSmallExchangeBytes = std::size_t{64} * 1024;

}  // namespace

void Outbox::add(CallPtr call, const ModelQueue& queue, bool has_rate, TimePoint now) {
  const std::shared_ptr<Caller>& stream = call->spec.caller;
  const TimePoint sent_at = call->attempt.sent.at;
  const bool is_small = call->request.body_size() + call->attempt.exchange.reply.body.size() < kSmallExchangeBytes;
  const TimePoint last = std::exchange(added_at_, now);
  const bool is_next_near = (is_small ? last : sent_at) > now - kQuickReply;
  // The task refunds a budget's reserves, for which other requests may wait.
  const bool is_slow = sent_at < now - kSlowReply && queue.budget == nullptr;
  const bool can_wait = call->state().verdict == Verdict::kAnswered && queue.dispatcher.has_unsent(*stream) &&
                        (is_slow || (is_next_near && !has_rate));

  auto parcel =
      std::ranges::find_if(parcels_, [&](const Parcel& each) { return each.stream == stream || !each.stream; });
  parcel = parcel != parcels_.end() ? parcel : parcels_.emplace(parcel);
  if (!parcel->stream) {
    parcel->stream = stream;
  }
  parcel->is_urgent |= !can_wait;
  parcel->calls.push_back(std::move(call));
}

void Outbox::flush() {
  for (auto parcel = parcels_.begin(); parcel != parcels_.end() && parcel->stream; ++parcel) {
    const std::shared_ptr<Caller> stream = std::move(parcel->stream);
    static_cast<StreamContext&>(*stream).completions().deliver(parcel->calls, std::exchange(parcel->is_urgent, false));
  }
}

}  // namespace sluice
