#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "roster.hpp"

namespace sluice {

// The budgets of a service's scorers, and what the driver is told of them.
class Budgets {
 public:
  Budget& of(const StreamContext& stream) {
    return budgets_.try_emplace(stream.settings().budget, stream.settings().prices).first->second;
  }

  // An answer's reserve is held from here until its task has read it, or has left.
  void await_bill(const Caller& stream, TimePoint now);
  void settle(const StreamContext& stream, const Bill& bill);
  void forget(const Caller& stream) { unread_.erase(&stream); }

  void report(const Roster& roster, wire::LeaseUseT& use, TimePoint now);
  // Ends the streams of a budget that the driver says is spent.
  void grant(const wire::BudgetGrantT& grant, const Roster& roster);

 private:
  struct Unread {
    std::int64_t replies = 0;
    TimePoint last_at;
  };

  std::map<std::string, Budget> budgets_;
  std::map<const Caller*, Unread> unread_;
};

}  // namespace sluice
