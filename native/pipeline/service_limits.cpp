// A service's part in the limits and budgets of a whole job, and its count of tokens.

#include <algorithm>
#include <utility>

#include "service.hpp"

namespace sluice {
namespace {

// A task that does not read its replies may itself be waiting for the budget, in a scorer that feeds this one.
constexpr Duration kLongestWaitForRefund = std::chrono::minutes(1);

// The model may have done the work before the request timed out, was cut off or failed within a success.
bool may_be_billed(const Attempt& attempt) {
  const unsigned status = attempt.reply.status;
  return attempt.failure ? attempt.connected && !attempt.was_stale
                         : attempt.reply.ok() || status == 504 || status == 524 ||
                               (status >= 500 && attempt.came_as.starts_with('2'));
}

}  // namespace

void Service::report_lease(std::function<void(const wire::LeaseUseT&)> receive) {
  network_.post([self = shared_from_this(), receive = std::move(receive)] {
    const TimePoint now = self->network_.now();
    const Lease::Share share = self->limiter_.lease.share(now);
    wire::LeaseUseT use;
    use.slots = share.slots;
    use.per_second = share.per_second;
    use.sent = self->limiter_.lease.ask(now);
    // Once the limited streams have left, what the others send is outside the limit.
    if (self->limiter_.limits().is_leased) {
      use.in_flight = self->in_flight_.size();
      for (const ModelEntry& entry : self->models_) {
        use.calls += entry.dispatcher.calls();
      }
    }
    if (self->limiter_.limits().concurrency != 0) {
      use.calls = std::min<std::size_t>(use.calls, self->limiter_.limits().concurrency);
    }
    self->report_budgets(use, now);
    receive(use);
  });
}

void Service::report_budgets(wire::LeaseUseT& use, TimePoint now) {
  for (auto& [id, budget] : budgets_) {
    wire::BudgetUseT& own = *use.budgets.emplace_back(std::make_unique<wire::BudgetUseT>());
    const Budget::Totals spent = budget.report();
    own.id = id;
    own.requests = spent.requests;
    own.tokens = spent.tokens;
    for (const ModelEntry& entry : models_) {
      if (entry.budget == &budget) {
        own.in_flight += static_cast<std::int64_t>(entry.dispatcher.slots());
        own.waiting += static_cast<std::int64_t>(entry.dispatcher.calls() - entry.dispatcher.slots());
      }
    }
    for (const Member& member : members_) {
      if (member.model->budget == &budget && member.delivered_at > now - kLongestWaitForRefund) {
        own.in_flight += member.unread;
      }
    }
    if (own.in_flight + own.waiting == 0) {
      budget.expect_none();
    }
    own.reserve = budget.next_reserve();
    own.least_left = budget.least_left();
  }
}

void Service::grant_lease(wire::LeaseGrantT grant) {
  network_.post([self = shared_from_this(), grant = std::move(grant)] {
    const TimePoint now = self->network_.now();
    self->extend_deadlines(now);
    self->limiter_.grant({grant.slots, grant.per_second}, grant.tokens_per_second,
                         std::chrono::milliseconds(grant.term_ms), now);
    for (const auto& budget : grant.budgets) {
      self->grant_budget(*budget);
    }
    self->advance(now);
  });
}

void Service::grant_budget(const wire::BudgetGrantT& grant) {
  Budget& budget = budgets_[grant.id];
  budget.grant({grant.requests, grant.tokens});
  for (const Member& member : members_) {
    if (member.model->budget == &budget && !grant.refusal.empty()) {
      member.stream->completions().close({FailureKind::kBudget, grant.refusal});
    }
  }
}

void Service::extend_deadlines(TimePoint now) {
  const Duration waited = limiter_.lease.take_wait(now);
  if (limiter_.limits().is_leased && waited > Duration{}) {
    for (ModelEntry& entry : models_) {
      entry.dispatcher.postpone_deadlines(waited, now);
    }
  }
}

void Service::settle(std::shared_ptr<StreamContext> stream, double excess, const Bill& bill) {
  network_.post([self = shared_from_this(), stream = std::move(stream), excess, bill] {
    const TimePoint now = self->network_.now();
    self->limiter_.spend_tokens(excess, now);
    if (bill.reserved > 0) {
      self->budgets_[stream->settings().budget].settle(bill);
      if (Member* member = self->member_of(*stream)) {
        --member->unread;
      }
    }
    self->advance(now);
  });
}

void Service::refund_if_unserved(Call& call, Budget* budget, TimePoint now) {
  Attempt& attempt = call.attempt;
  if (may_be_billed(attempt)) {
    return;
  }
  limiter_.spend_tokens(-call.spec.cost.total(), now);
  if (budget != nullptr) {
    budget->refund({attempt.connected ? 0 : 1, std::exchange(attempt.reserved, 0)});
  }
}

}  // namespace sluice
