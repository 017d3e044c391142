#include "cache_fills.hpp"

#include <algorithm>
#include <iterator>

namespace sluice {

CacheFills::Key CacheFills::key_of(const Call& call) {
  return {stream_of(call).settings().model.get(), call.request.prompt_cache.prefix};
}

CallPtr CacheFills::admit(CallPtr call, TimePoint now) {
  const Key key = key_of(*call);
  if (const auto answered = answered_at_.find(key);
      answered != answered_at_.end() && answered->second > now - PromptCacheUse::kLife) {
    return call;
  }
  const auto [fill, is_new] = fills_.try_emplace(key, Fill{.first = call.get(), .stream = call->spec.caller.get()});
  if (is_new) {
    return call;
  }
  fill->second.waiting.push_back(std::move(call));
  return nullptr;
}

CallPtr CacheFills::on_ended(const Call& call, TimePoint now) {
  const AttemptOutcome outcome = call.attempt.judgement.outcome;
  if (outcome == AttemptOutcome::kSuccess && call.request.prompt_cache.has_marks()) {
    if (swept_at_ < now - PromptCacheUse::kLife) {
      std::erase_if(answered_at_, [&](const auto& entry) { return entry.second < swept_at_; });
      swept_at_ = now;
    }
    answered_at_[key_of(call)] = now;
  }
  const auto fill = fills_.find(key_of(call));
  if (fill == fills_.end() || (fill->second.first != &call && outcome != AttemptOutcome::kSuccess)) {
    return nullptr;
  }
  // These two go to the codec, which may learn from them. After any other, the next call shows whose fault it was.
  if (outcome == AttemptOutcome::kSuccess || outcome == AttemptOutcome::kBadRow) {
    std::ranges::move(fill->second.waiting, std::back_inserter(released_));
    fill->second.waiting.clear();
  }
  return next_first(fill);
}

std::vector<CallPtr> CacheFills::withdraw(const Caller& stream) {
  const auto is_theirs = [&](const CallPtr& call) { return call->spec.caller.get() == &stream; };
  std::erase_if(released_, is_theirs);
  std::vector<CallPtr> firsts;
  for (auto next = fills_.begin(); next != fills_.end();) {
    const auto fill = next++;
    std::erase_if(fill->second.waiting, is_theirs);
    if (CallPtr first = fill->second.stream == &stream ? next_first(fill) : nullptr) {
      firsts.push_back(std::move(first));
    }
  }
  return firsts;
}

CallPtr CacheFills::next_first(Fills::iterator fill) {
  Fill& own = fill->second;
  if (own.waiting.empty()) {
    fills_.erase(fill);
    return nullptr;
  }
  CallPtr call = std::move(own.waiting.front());
  own.waiting.pop_front();
  own.first = call.get();
  own.stream = call->spec.caller.get();
  return call;
}

std::size_t CacheFills::waiting(const ModelStatus& model) const {
  std::size_t calls = 0;
  for (const auto& [key, fill] : fills_) {
    calls += key.first == &model ? fill.waiting.size() : 0;
  }
  return calls;
}

}  // namespace sluice
