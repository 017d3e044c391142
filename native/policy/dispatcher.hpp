#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "call.hpp"
#include "call_queue.hpp"
#include "fleet.hpp"
#include "status.hpp"
#include "tuner.hpp"

namespace sluice {

// Decides for one model which call goes to which endpoint next, and what follows from each attempt. A call that has
// got its verdict appears in settled().
class Dispatcher {
 public:
  // The budget is the whole pool's, and outlives the dispatcher.
  Dispatcher(std::vector<FleetUrl> urls, RetryBudget& budget, std::uint32_t seed);

  Fleet& fleet() { return fleet_; }
  Tuner& tuner() { return tuner_; }
  std::vector<CallPtr>& settled() { return settled_; }

  [[nodiscard]] std::size_t calls() const { return queue_.size() + held_.size() + confirmations_.size() + in_flight_; }
  [[nodiscard]] bool has_unsent(const Caller& caller) const { return queue_.has_fresh(caller); }

  void add(CallPtr call) { queue_.push(std::move(call)); }

  // The next attempt, with its endpoint and its timeout set, or null. It must come back through finish() or abandon().
  CallPtr next(TimePoint now);

  void finish(CallPtr call, Duration retry_after, TimePoint now);
  void abandon(CallPtr call);

  // Drops a caller's waiting calls.
  void withdraw(const Caller& caller);

  // Gives the waiting calls this much more time.
  void postpone_deadlines(Duration time);

  // Remembers a failure that belongs to no call, for those that run out of time unsent.
  void note(Cause cause);

  // Fails the calls that an outage has kept waiting too long, and says when next() or this has more to do.
  TimePoint expire(TimePoint now);

 private:
  CallPtr next_inquiry(TimePoint now);
  CallPtr launch(CallPtr call, std::shared_ptr<Endpoint> endpoint, TimePoint now);
  void land(Call& call);
  void judge_endpoint(const Call& call, Signal signal, Duration retry_after, TimePoint now);
  void judge_call(CallPtr call, Signal signal, TimePoint now);
  void judge_rejection(CallPtr call, TimePoint now);
  void close_inquiry(const Call& probe, Signal signal, TimePoint now);
  void judge_confirmation(CallPtr call, TimePoint now);
  void pass_on_rejection(CallPtr call, bool is_vouched_for, TimePoint now);
  void restart_unsent_deadlines();
  void retry(CallPtr call, TimePoint now);
  void settle(CallPtr call, Verdict verdict);
  void give_up(CallPtr call);
  [[nodiscard]] Expiry expiry_of(const Call& call) const;
  [[nodiscard]] TimePoint deadline_of(const Call& call) const;

  Fleet fleet_;
  Tuner tuner_;
  CallQueue queue_;
  RetryBudget& budget_;
  Random random_;
  // Rejected calls that wait for their endpoint to score the known-good row.
  std::vector<CallPtr> held_;
  std::deque<CallPtr> confirmations_;
  std::vector<CallPtr> settled_;
  std::size_t in_flight_ = 0;
  unsigned failures_since_success_ = 0;
  bool has_answered_ = false;
  bool has_timed_unsent_ = false;
  std::shared_ptr<const Cause> last_cause_;
};

}  // namespace sluice
