#pragma once

#include <memory>

#include "budgets.hpp"
#include "cache_fills.hpp"
#include "in_flight.hpp"
#include "outbox.hpp"
#include "roster.hpp"
#include "user_limits.hpp"

namespace sluice {

// Moves a service's calls: from their models' queues, within the user's limits and budgets, onto the network, and back
// to their streams. Only the I/O thread uses it.
class Scheduler {
 public:
  Scheduler(Transport& transport, Memory& memory)
      : transport_(transport), memory_(memory), in_flight_(transport, memory) {}

  Roster& roster() { return roster_; }
  InFlight& in_flight() { return in_flight_; }
  [[nodiscard]] const InFlight& in_flight() const { return in_flight_; }

  void join(std::shared_ptr<StreamContext> stream, const DnsCache& addresses, TimePoint now);
  // Drops the stream's calls, and aborts those in flight.
  void leave(const Caller& stream, TimePoint now);
  void close();

  void add(CallPtr call, TimePoint now);
  void finish(const Exchange& ended, Moment now);

  // Fills the free slots.
  void dispatch(Moment now);
  // The same, and all else that ends a turn. Gives the time of the next.
  TimePoint end_turn(Moment now);

  // A reply has been read. Its request used `excess` tokens more than was expected, or fewer.
  void settle(const StreamContext& stream, double excess, const Bill& bill, TimePoint now);
  wire::LeaseUseT report_lease(TimePoint now);
  void grant_lease(const wire::LeaseGrantT& grant, TimePoint now);

 private:
  // Tells the calls that wait for the same start of a prompt.
  void end_fill(Call& call, ModelQueue& queue, TimePoint now);
  bool send_one(Moment now);
  CallPtr next_of(ModelQueue& queue, bool is_stalled, TimePoint now) const;
  [[nodiscard]] bool is_memory_short() const { return memory_.held > memory_.limit; }
  void hand_back(std::vector<CallPtr>& settled, const ModelQueue& queue, TimePoint now);
  // Keeps the time without a lease out of the waiting calls' deadlines.
  void extend_deadlines(TimePoint now);
  void publish(ModelQueue& queue, TimePoint now) const;

  Transport& transport_;
  const Memory& memory_;
  Budgets budgets_;
  CacheFills fills_;
  Roster roster_;
  UserLimits limits_;
  InFlight in_flight_;
  Outbox outbox_;
};

}  // namespace sluice
