#pragma once

#include <list>
#include <memory>
#include <vector>

#include "budget.hpp"
#include "dispatcher.hpp"
#include "dns_cache.hpp"
#include "host_dispatcher.hpp"
#include "small_task_watch.hpp"
#include "stream_context.hpp"

namespace sluice {

struct ModelQueue {
  std::shared_ptr<ModelStatus> model;
  Dispatcher dispatcher;
  HostDispatcher hosts;
  TimePoint used_at;
  // Null unless its scorer has one.
  Budget* budget = nullptr;
  SmallTaskWatch small_tasks;

  [[nodiscard]] std::size_t calls() const { return dispatcher.calls() + hosts.calls(); }
  [[nodiscard]] std::size_t slots() const { return dispatcher.slots() + hosts.slots(); }
};

// The streams that use a service, and a queue for each of their models.
class Roster {
 public:
  struct Member {
    std::shared_ptr<StreamContext> stream;
    ModelQueue* queue;
  };

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // In the order in which they get their turns.
  std::list<ModelQueue>& queues() { return queues_; }
  [[nodiscard]] const std::list<ModelQueue>& queues() const { return queues_; }

  // Null for a stream that has left.
  [[nodiscard]] ModelQueue* queue_of(const Caller& stream) const;

  ModelQueue& add(std::shared_ptr<StreamContext> stream, const DnsCache& addresses, TimePoint now);
  // Drops its waiting calls.
  void remove(const Caller& stream, TimePoint now);
  void forget_unused(TimePoint now);
  void clear();

  // Those of all the members together.
  [[nodiscard]] Limits limits() const;

 private:
  void fix_concurrency();

  RetryBudget retry_budget_;
  std::list<ModelQueue> queues_;
  std::vector<Member> members_;
};

}  // namespace sluice
