// A service's part in the limits and budgets of a whole job, and its count of tokens.

#include <algorithm>
#include <utility>

#include "service.hpp"

namespace sluice {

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
    self->report_budgets(use);
    receive(use);
  });
}

void Service::report_budgets(wire::LeaseUseT& use) {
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

void Service::correct_cost(const StreamContext& stream, double tokens) {
  network_.post([self = shared_from_this(), id = stream.settings().budget, tokens] {
    const TimePoint now = self->network_.now();
    self->limiter_.spend_tokens(tokens, now);
    if (!id.empty()) {
      self->budgets_[id].spend({.tokens = tokens});
    }
    self->advance(now);
  });
}

// A request that timed out or was cut off may well have been billed.
void Service::refund_if_unserved(const Call& call, Budget* budget, TimePoint now) {
  const Attempt& attempt = call.attempt;
  if (attempt.failure ? attempt.connected && !attempt.was_stale : attempt.reply.ok()) {
    return;
  }
  limiter_.spend_tokens(-call.spec.cost.total(), now);
  if (budget != nullptr) {
    budget->spend({attempt.connected ? 0 : -1, -call.spec.cost.total()});
  }
}

}  // namespace sluice
