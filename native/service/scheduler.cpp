#include "scheduler.hpp"

#include <algorithm>
#include <utility>

namespace sluice {

void Scheduler::join(std::shared_ptr<StreamContext> stream, const DnsCache& addresses, TimePoint now) {
  Budget* budget = stream->settings().budget.empty() ? nullptr : &budgets_.of(*stream);
  ModelQueue& queue = roster_.add(std::move(stream), addresses, now);
  queue.budget = budget;
  extend_deadlines(now);
  limits_.set_limits(roster_.limits(), now);
}

void Scheduler::leave(const Caller& stream, TimePoint now) {
  ModelQueue* queue = roster_.queue_of(stream);
  if (queue == nullptr) {
    return;
  }
  for (CallPtr& call : in_flight_.abort(stream, now)) {
    call->has_own_host() ? queue->hosts.abandon(*call) : queue->dispatcher.abandon(std::move(call));
  }
  for (CallPtr& call : fills_.withdraw(stream)) {
    ModelQueue& own = *roster_.queue_of(*call->spec.caller);
    own.dispatcher.add(std::move(call), now);
  }
  budgets_.forget(stream);
  roster_.remove(stream, now);
  limits_.set_limits(roster_.limits(), now);
}

void Scheduler::close() {
  in_flight_.clear();
  roster_.clear();
  budgets_ = {};
  fills_ = {};
}

void Scheduler::add(CallPtr call, TimePoint now) {
  if (ModelQueue* queue = roster_.queue_of(*call->spec.caller)) {
    // A call is used again and again.
    call->attempt.clear();
    limits_.on_queued(call->spec.cost, now);
    if (queue->budget != nullptr) {
      queue->budget->expect(call->request.most_cost);
    }
    if (call->request.prompt_cache.prefix != 0) {
      call = fills_.admit(std::move(call), now);
    }
    if (call) {
      call->has_own_host() ? queue->hosts.add(std::move(call), now) : queue->dispatcher.add(std::move(call), now);
    }
  }
}

void Scheduler::finish(const Exchange& ended, Moment now) {
  if (limits_.limits().is_leased) {
    extend_deadlines(now.time);
  }
  const StreamContext& stream = stream_of(in_flight_.call_of(ended));
  ModelQueue& queue = *roster_.queue_of(stream);
  CallPtr call = in_flight_.finish(ended, queue.dispatcher.fleet().last_success(), now);
  Attempt& attempt = call->attempt;
  if (may_state_quota(ended.reply.headers) && !call->has_own_host()) {
    const WallTime sent_at = now.wall_time - (now.time - attempt.sent.at);
    queue.dispatcher.flow().on_quota(attempt.sent,
                                     read_quota_headers(ended.reply.headers, stream.errors.quotas, sent_at), now.time);
  }
  if (!attempt.judgement.may_be_billed || call->spec.purpose == Purpose::kMetadata) {
    limits_.spend_tokens(-call->spec.cost.total(), now.time);
    if (queue.budget != nullptr) {
      queue.budget->refund({ended.connected ? 0 : 1, std::exchange(attempt.reserved, {})});
    }
  }
  if (call->request.prompt_cache.step != PromptCacheUse::Step::kNone) {
    end_fill(*call, queue, now.time);
  }
  call->has_own_host() ? queue.hosts.finish(std::move(call), now.time)
                       : queue.dispatcher.finish(std::move(call), now.time);
}

void Scheduler::end_fill(Call& call, ModelQueue& queue, TimePoint now) {
  // Servers have too many ways to refuse a mark, and the same row without one tells at once whether it was that.
  AttemptOutcome& outcome = call.attempt.judgement.outcome;
  if (call.request.prompt_cache.step == PromptCacheUse::Step::kTrial && outcome == AttemptOutcome::kRejection) {
    outcome = AttemptOutcome::kBadRow;
  }
  if (CallPtr next = fills_.on_ended(call, now)) {
    queue.dispatcher.add(std::move(next), now);
  }
}

// A failed stream leaves before more of its calls are sent. One with a substitute waits for its open calls.
void Scheduler::dispatch(Moment now) {
  for (ModelQueue& queue : roster_.queues()) {
    queue.dispatcher.resume(now.time);
    hand_back(queue.dispatcher.settled(), queue, now.time);
    if (queue.hosts.is_in_use()) {
      queue.hosts.resume(now.time);
      hand_back(queue.hosts.settled(), queue, now.time);
      for (const HostDispatcher::Lookup& lookup : queue.hosts.take_lookups()) {
        transport_.resolve_host(lookup.number, lookup.name);
      }
    }
  }
  // After the replies that they have waited for.
  for (CallPtr& call : fills_.released()) {
    const ModelQueue& queue = *roster_.queue_of(*call->spec.caller);
    outbox_.add(std::move(call), queue, true, now.time);
  }
  fills_.released().clear();
  while (send_one(now)) {
  }
}

TimePoint Scheduler::end_turn(Moment now) {
  if (limits_.limits().is_leased) {
    extend_deadlines(now.time);
  }
  in_flight_.resume_replies(now.time);
  TimePoint wake = kNever;
  for (bool has_settled = true; has_settled;) {
    dispatch(now);
    has_settled = false;
    for (ModelQueue& queue : roster_.queues()) {
      wake = std::min({wake, queue.dispatcher.expire(now.time), queue.hosts.next_wake()});
      has_settled |= !queue.dispatcher.settled().empty() || queue.hosts.has_news();
    }
  }
  for (ModelQueue& queue : roster_.queues()) {
    publish(queue, now.time);
    wake = queue.hosts.waiting() > 0 && is_memory_short() ? std::min(wake, now.time + ReplyMemory::kPoll) : wake;
  }
  outbox_.flush();
  return std::min({wake, limits_.next_admission(now.time), in_flight_.next_wake(now.time)});
}

bool Scheduler::send_one(Moment now) {
  std::list<ModelQueue>& queues = roster_.queues();
  std::size_t slots = 0;
  for (const ModelQueue& queue : queues) {
    slots += queue.slots();
  }
  // Rows that would free some memory may need a turn.
  const bool is_stalled = in_flight_.is_stalled();
  if (!limits_.admits(is_stalled ? 0 : slots, now.time)) {
    return false;
  }
  for (auto queue = queues.begin(); queue != queues.end(); ++queue) {
    if (queue->budget != nullptr && !queue->budget->admits()) {
      continue;
    }
    if (CallPtr call = next_of(*queue, is_stalled, now.time)) {
      if (queue->budget != nullptr) {
        call->attempt.reserved = queue->budget->spend(call->request.most_cost);
      }
      limits_.spend(call->attempt.sent);
      queues.splice(queues.end(), queues, queue);
      in_flight_.start(std::move(call), now);
      return true;
    }
  }
  return false;
}

// Many rows wait for their hosts, and were read before it was known how large their replies are.
CallPtr Scheduler::next_of(ModelQueue& queue, bool is_stalled, TimePoint now) const {
  CallPtr call;
  if (queue.hosts.is_in_use()) {
    call = is_stalled || is_memory_short() ? queue.hosts.next_awaited(is_stalled, now) : queue.hosts.next(now);
  }
  return call ? std::move(call) : queue.dispatcher.next(is_stalled, now);
}

void Scheduler::hand_back(std::vector<CallPtr>& settled, const ModelQueue& queue, TimePoint now) {
  for (CallPtr& call : settled) {
    const Caller& stream = *call->spec.caller;
    const Verdict verdict = call->state().verdict;
    if (!call->attempt.reserved.is_zero() && verdict == Verdict::kAnswered && roster_.queue_of(stream) != nullptr) {
      budgets_.await_bill(stream, now);
    }
    outbox_.add(std::move(call), queue, limits_.limits().has_rate(), now);
    if (verdict == Verdict::kFailed && !stream.has_substitute) {
      leave(stream, now);
    }
  }
  settled.clear();
}

void Scheduler::publish(ModelQueue& queue, TimePoint now) const {
  const Limits& limits = limits_.limits();
  const FlowControl& flow = queue.dispatcher.flow();
  const std::size_t wanted = queue.model->has_url_column() ? queue.hosts.concurrency() : flow.concurrency();
  const std::size_t own = std::min(wanted, limits.concurrency != 0 ? limits.concurrency : SIZE_MAX);
  queue.model->concurrency.store(
      limits.is_leased ? std::clamp<std::size_t>(limits_.lease.share(now).slots, 1, own) : own,
      std::memory_order_relaxed);
  queue.model->in_flight.store(queue.slots(), std::memory_order_relaxed);
  queue.model->batch_rows.store(flow.batch_rows(), std::memory_order_relaxed);
  queue.model->calls.store(queue.dispatcher.busy_calls(now) + queue.hosts.busy_calls() + fills_.waiting(*queue.model),
                           std::memory_order_relaxed);
  queue.model->is_sizing_batches.store(flow.is_sizing_batches(), std::memory_order_relaxed);
}

void Scheduler::settle(const StreamContext& stream, double excess, const Bill& bill, TimePoint now) {
  limits_.spend_tokens(excess, now);
  if (!bill.reserved.is_zero()) {
    budgets_.settle(stream, bill);
  }
}

wire::LeaseUseT Scheduler::report_lease(TimePoint now) {
  const Limits& limits = limits_.limits();
  const Lease::Share share = limits_.lease.share(now);
  wire::LeaseUseT use;
  use.slots = share.slots;
  use.per_second = share.per_second;
  use.sent = limits_.lease.ask(now);
  // Once the limited streams have left, what the others send is outside the limit.
  if (limits.is_leased) {
    use.in_flight = in_flight_.size();
    for (const ModelQueue& queue : roster_.queues()) {
      use.calls += queue.calls();
    }
  }
  if (limits.concurrency != 0) {
    use.calls = std::min<std::size_t>(use.calls, limits.concurrency);
  }
  budgets_.report(roster_, use, now);
  return use;
}

void Scheduler::grant_lease(const wire::LeaseGrantT& grant, TimePoint now) {
  extend_deadlines(now);
  limits_.grant({grant.slots, grant.per_second}, grant.tokens_per_second, std::chrono::milliseconds(grant.term_ms),
                now);
  for (const auto& budget : grant.budgets) {
    budgets_.grant(*budget, roster_);
  }
}

void Scheduler::extend_deadlines(TimePoint now) {
  const Duration waited = limits_.lease.take_wait(now);
  if (limits_.limits().is_leased && waited > Duration{}) {
    for (ModelQueue& queue : roster_.queues()) {
      queue.dispatcher.postpone_deadlines(waited, now);
    }
  }
}

}  // namespace sluice
