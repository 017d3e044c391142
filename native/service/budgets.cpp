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
  of(stream).settle(bill);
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
    for (const ModelQueue& queue : roster.queues()) {
      if (queue.budget == &budget) {
        own.in_flight += static_cast<std::int64_t>(queue.slots());
        own.waiting += static_cast<std::int64_t>(queue.calls() - queue.slots());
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
    const Amount reserve = budget.next_reserve();
    const Amount least = budget.least_left();
    own.tokens = std::make_unique<wire::Spending>(spent.amount.tokens, reserve.tokens, least.tokens);
    own.cost = std::make_unique<wire::Spending>(spent.amount.cost, reserve.cost, least.cost);
  }
}

void Budgets::grant(const wire::BudgetGrantT& grant, const Roster& roster) {
  const auto known = budgets_.find(grant.id);
  if (known == budgets_.end()) {
    return;
  }
  Budget& budget = known->second;
  budget.grant({grant.requests, {grant.tokens, grant.cost}});
  for (const Roster::Member& member : roster.members()) {
    if (member.queue->budget == &budget && !grant.refusal.empty()) {
      member.stream->completions().close({FailureKind::kBudget, grant.refusal});
    }
  }
}

}  // namespace sluice
