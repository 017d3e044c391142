// A real runtime and its tasks, on a network that leads to the world's servers.

#include <algorithm>

#include "world.hpp"

namespace sluice::testing {
namespace {

class SimulatedTransport final : public Transport, public std::enable_shared_from_this<SimulatedTransport> {
 public:
  SimulatedTransport(World& world, Executor& executor, wire::ServiceConfigT config, Listener& listener)
      : world_(world), executor_(executor), config_(std::move(config)), listener_(&listener) {}

  void resolve(std::size_t url) override { resolve_host(url, config_.urls[url]->host); }

  void resolve_host(std::size_t url, const std::string& host) override {
    later(kWire, [this, url, host] {
      if (world_.hanging_names.contains(host)) {
        return;
      }
      listener_->on_resolved(url, world_.names.contains(host) ? world_.names[host] : std::vector{host}, "no such name");
    });
  }

  void send(Exchange& exchange) override {
    const std::uint64_t ticket = tickets_[&exchange] = ++last_ticket_;
    executor_.most_in_flight = std::max(executor_.most_in_flight, ++executor_.in_flight);
    connect(exchange, ticket, 1s);
  }

  void connect(Exchange& exchange, std::uint64_t ticket, Duration next_try) {
    if (const Server& server = world_.server_of(exchange); server.queue.size() >= server.backlog) {
      return later(next_try, [this, &exchange, ticket, next_try] {
        if (is_awaited(&exchange, ticket)) {
          connect(exchange, ticket, 2 * next_try);
        }
      });
    }
    const auto respond = [self = shared_from_this(), &exchange, ticket](Exchange end) {
      if (!self->is_awaited(&exchange, ticket)) {
        return false;
      }
      exchange.reply = std::move(end.reply);
      exchange.failure = std::move(end.failure);
      exchange.was_stale = end.was_stale;
      const std::size_t bytes = exchange.reply.body.size();
      if (bytes <= exchange.reply_allowance || self->listener_->admit_reply(exchange, bytes)) {
        self->end(exchange, ticket);
      }
      return true;
    };
    world_.request(executor_, exchange, respond);
  }

  void abort(Exchange& exchange) override {
    executor_.in_flight -= tickets_.erase(&exchange);
    ++executor_.aborted;
  }

  void resume(Exchange& exchange) override {
    later(kWire, [this, &exchange, ticket = tickets_.at(&exchange)] { end(exchange, ticket); });
  }

  void set_timer(TimePoint time) override {
    later(std::max(time - world_.now(), 1ns), [this, setting = ++timer_setting_] {
      if (setting == timer_setting_) {
        listener_->on_timer();
      }
    });
  }

  void close_old_connections(TimePoint /*now*/) override {}

  void close() override {
    listener_ = nullptr;
    tickets_.clear();
  }

 private:
  [[nodiscard]] bool is_awaited(const Exchange* exchange, std::uint64_t ticket) const {
    const auto found = tickets_.find(exchange);
    return found != tickets_.end() && found->second == ticket;
  }

  void end(Exchange& exchange, std::uint64_t ticket) {
    if (is_awaited(&exchange, ticket)) {
      tickets_.erase(&exchange);
      --executor_.in_flight;
      listener_->on_ended(std::array{&exchange});
    }
  }

  void later(Duration delay, std::function<void()> event) {
    world_.after(delay, &executor_, [self = shared_from_this(), event = std::move(event)] {
      if (self->listener_ != nullptr) {
        event();
      }
    });
  }

  World& world_;
  Executor& executor_;
  wire::ServiceConfigT config_;
  Listener* listener_;
  std::map<const Exchange*, std::uint64_t> tickets_;
  std::uint64_t last_ticket_ = 0;
  std::uint64_t timer_setting_ = 0;
};

class SimulatedNetwork final : public Network {
 public:
  SimulatedNetwork(World& world, Executor& executor) : world_(world), executor_(executor) {}

  [[nodiscard]] TimePoint now() const override { return world_.now(); }
  [[nodiscard]] WallTime wall_time() const override { return WallTime(world_.elapsed()); }
  [[nodiscard]] ConnectionCounts connections() const override { return {executor_.in_flight, 0}; }
  void post(std::function<void()> work) override { world_.after({}, &executor_, std::move(work)); }
  void stop(Duration /*deadline*/) override {}

  std::shared_ptr<Transport> open(const wire::ServiceConfigT& config, Transport::Listener& listener) override {
    return std::make_shared<SimulatedTransport>(world_, executor_, config, listener);
  }

 private:
  World& world_;
  Executor& executor_;
};

}  // namespace

Executor::Executor(World& world)
    : runtime(world.make_codec, common_errors(),
              [&](const auto& /*on_crash*/) { return std::make_unique<SimulatedNetwork>(world, *this); }),
      world_(world) {}

Partition& Executor::start(wire::StreamConfigT config, std::size_t first, std::size_t end, Duration consumer_time) {
  tasks_.push_back(
      {std::make_unique<Partition>(runtime, std::move(config), first, end), consumer_time, world_.now(), first, end});
  world_.history.erase(world_.history.lower_bound(first), world_.history.lower_bound(end));
  tasks_.back().partition->keeps_rows = world_.computes_scores;
  return *tasks_.back().partition;
}

void Executor::run_tasks() {
  if (world_.now() < next_look_) {
    return;
  }
  if (looks_every > Duration{} && !is_done()) {
    next_look_ = world_.now() + looks_every;
    world_.after(looks_every, this, [] {});
  }
  for (Task& task : tasks_) {
    while (!task.partition->is_closed() && task.resumes_at <= world_.now() && task.partition->step()) {
      most_bytes = std::max(most_bytes, static_cast<std::size_t>(runtime.gauges().bytes));
      if (task.consumer_time > Duration{}) {
        task.resumes_at = world_.now() + task.consumer_time;
        world_.after(task.consumer_time, this, [] {});
      }
    }
    for (const auto& outcomes = task.partition->outcomes; task.taken < outcomes.size(); ++task.taken) {
      world_.history[outcomes[task.taken].row].taken_at = world_.now();
    }
    task.ended_at = task.partition->is_closed() ? std::min(task.ended_at, world_.now()) : kNever;
    renew_credentials(task);
  }
}

void Executor::report(JobAnswers& all) {
  for (const Task& task : tasks_) {
    if (!task.partition->is_closed()) {
      const wire::Counters& own = task.partition->counters;
      all = {std::max<std::size_t>(all.largest, own.largest_answer()),
             std::max(all.slowest, Duration(own.slowest_answer_nanos())), all.is_any_held || own.is_any_held()};
    }
  }
}

void Executor::note_job_advance(JobAnswers all) {
  for (const Task& task : tasks_) {
    if (!task.partition->is_closed()) {
      runtime.find(task.partition->id())->note_job_advance(all.largest, all.slowest);
    }
  }
}

void Executor::renew_credentials(Task& task) {
  if (task.partition->is_closed() || task.is_renewing) {
    return;
  }
  const std::shared_ptr<Credentials> credentials = runtime.find(task.partition->id())->credentials();
  if (credentials && credentials->await_refusal({})) {
    task.is_renewing = true;
    world_.after(20ms, this, [this, &task, credentials] {
      task.is_renewing = false;
      credentials->renew(world_.credentials());
    });
  }
}

void Executor::lease(const Partition& partition, Lease::Share share, Duration wait, double tokens_per_second) {
  wire::LeaseGrantT grant;
  grant.slots = share.slots;
  grant.per_second = share.per_second;
  grant.tokens_per_second = tokens_per_second;
  grant.term_ms = 10'000;
  world_.after(wait, this, [this, grant, service = runtime.find_service(runtime.service_of(partition.id()))] {
    renew_lease(service, grant);
  });
}

void Executor::renew_lease(const std::shared_ptr<Service>& service, const wire::LeaseGrantT& grant) {
  service->report_lease([this, service, grant](const wire::LeaseUseT& /*use*/) {
    service->grant_lease(grant);
    world_.after(1s, this, [this, service, grant] { renew_lease(service, grant); });
  });
}

bool Executor::has_task_for(std::size_t row) const {
  return std::ranges::any_of(
      tasks_, [&](const Task& task) { return task.first <= row && row < task.end && task.ended_at >= world_.now(); });
}

bool Executor::is_done() const {
  return std::ranges::all_of(tasks_, [](const Task& task) { return task.partition->is_closed(); });
}

}  // namespace sluice::testing
