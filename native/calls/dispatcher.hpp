#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "call.hpp"
#include "call_queue.hpp"
#include "fleet.hpp"
#include "flow_control.hpp"
#include "history.hpp"
#include "stall_watch.hpp"

namespace sluice {

// Holds one model's calls while they wait, and gives them their turns and endpoints. It tells each call's state machine
// what has happened, and does what that decides. A call that has its verdict appears in settled().
class Dispatcher {
 public:
  // The budget is the whole pool's, and outlives the dispatcher.
  Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::size_t most_concurrency, std::uint32_t seed);

  Fleet& fleet() { return fleet_; }
  FlowControl& flow() { return flow_; }
  std::vector<CallPtr>& settled() { return settled_; }

  [[nodiscard]] std::size_t calls() const {
    return queue_.size() + delayed_.size() + awaiting_evidence_.size() + resending_.size() + slots();
  }
  // Without polls and retries that wait for their time, and retries that wait while others can go, since new rows have
  // to fill their slots.
  [[nodiscard]] std::size_t busy_calls(TimePoint now) const;
  // A call keeps its slot while its credentials are checked, or all others would be sent with the same ones.
  [[nodiscard]] std::size_t slots() const { return in_flight_ + renewing_.size(); }
  [[nodiscard]] bool has_unsent(const Caller& caller) const { return queue_.has_fresh(caller); }

  // Puts a call where its phase says.
  void add(CallPtr call, TimePoint now);

  // A call with a new attempt, whose endpoint and timeout are set, or null. It must come back through finish() or
  // abandon().
  CallPtr next(bool ignores_slots, TimePoint now);

  // The attempt has its judgement.
  void finish(CallPtr call, TimePoint now);
  void abandon(CallPtr call);

  // Moves on the calls whose wait for their time, their credentials or evidence is over.
  void resume(TimePoint now);

  // Drops a caller's waiting calls.
  void withdraw(const Caller& caller);

  // Gives the waiting calls this much more time.
  void postpone_deadlines(Duration time, TimePoint now);

  // Remembers a failure that belongs to no call, for those that run out of time unsent.
  void note(Cause cause, TimePoint now);

  // See StallWatch::check.
  std::optional<std::string> stall(TimePoint now) { return stall_.check(calls(), slots(), fleet_.last_success(), now); }

  // Fails the calls that an outage has kept waiting too long, and says when there is more to do.
  TimePoint expire(TimePoint now);

 private:
  // No endpoint is usable, or every request is refused.
  [[nodiscard]] bool is_stuck(TimePoint now) const { return !fleet_.any_usable(now) || flow_.is_shut_out(); }
  CallPtr next_resend(TimePoint now);
  CallPtr next_for_evidence(TimePoint now);
  CallPtr next_queued(TimePoint now);
  CallPtr start_turn(CallPtr call, std::shared_ptr<Endpoint> endpoint, bool is_health_check, TimePoint now);
  void start_attempt(Call& call, std::shared_ptr<Endpoint> endpoint, bool is_health_check, TimePoint now);
  void end_attempt(const Call& call);
  void learn_from(Call& call, TimePoint now);
  void resume_renewed(TimePoint now);
  void review_evidence(TimePoint now);

  // Applies the event, and moves the call on.
  void notify(CallPtr call, const CallEvent& event, TimePoint now);
  [[nodiscard]] Evidence evidence_for(const Call& call, TimePoint now) const;
  [[nodiscard]] TimePoint deadline_for(const Call& call, TimePoint now) const;

  Fleet fleet_;
  FlowControl flow_;
  History history_;
  StallWatch stall_;
  RetryBudget& budget_;
  Random random_;

  CallQueue queue_;
  std::multimap<TimePoint, CallPtr> delayed_;
  std::deque<CallPtr> resending_;
  std::vector<CallPtr> awaiting_evidence_;
  std::vector<CallPtr> renewing_;
  std::vector<CallPtr> settled_;
  std::size_t in_flight_ = 0;
  // Among the delayed.
  std::size_t replaced_ = 0;

  TimePoint next_review_ = kNever;
  bool has_had_outage_ = false;
  // For the first time since the last success.
  TimePoint stuck_since_ = kNever;
  // The last failure was that of a server which is full.
  bool do_retries_wait_ = false;
  TimePoint next_deadline_ = kLongAgo;
  Cause last_cause_;
};

}  // namespace sluice
