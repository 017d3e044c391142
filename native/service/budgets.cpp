#include "budgets.hpp"

#include <memory>

namespace sluice {
namespace {

// A task that does not read its replies may itself be waiting for the budget, in a scorer that feeds this one.
constexpr Duration kLongestWaitForRefund = std::chrono::minutes(1);

}  // namespace

void Budgets::await_bill(const Caller& stream, TimePoint now) {
  Unread& unread = unread_[&stream];
  unread = {unread.replies + 1, now};
}

void Budgets::settle(const StreamContext& stream, const Bill& bill) {
  budgets_[stream.settings().budget].settle(bill);
  if (const auto unread = unread_.find(&stream); unread != unread_.end()) {
    --unread->second.replies;
  }
}

void Budgets::report(const Roster& roster, wire::LeaseUseT& use, TimePoint now) {
  for (auto& [id, budget] : budgets_) {
    wire::BudgetUseT& own = *use.budgets.emplace_back(std::make_unique<wire::BudgetUseT>());
    const Budget::Totals spent = budget.report();
    own.id = id;
    own.requests = spent.requests;
    own.tokens = spent.tokens;
    for (const ModelQueue& queue : roster.queues()) {
      if (queue.budget == &budget) {
        own.in_flight += static_cast<std::int64_t>(queue.dispatcher.slots());
        own.waiting += static_cast<std::int64_t>(queue.dispatcher.calls() - queue.dispatcher.slots());
      }
    }
    for (const auto& [stream, unread] : unread_) {
      if (roster.queue_of(*stream)->budget == &budget && unread.last_at > now - kLongestWaitForRefund) {
        own.in_flight += unread.replies;
      }
    }
    if (own.in_flight + own.waiting == 0) {
      budget.expect_none();
    }
    own.reserve = budget.next_reserve();
    own.least_left = budget.least_left();
  }
}

void Budgets::grant(const wire::BudgetGrantT& grant, const Roster& roster) {
  Budget& budget = budgets_[grant.id];
  budget.grant({grant.requests, grant.tokens});
  for (const Roster::Member& member : roster.members()) {
    if (member.queue->budget == &budget && !grant.refusal.empty()) {
      member.stream->completions().close({FailureKind::kBudget, grant.refusal});
    }
  }
}

}  // namespace sluice
