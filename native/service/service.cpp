#include "service.hpp"

#include <algorithm>
#include <utility>

#include "log.hpp"

namespace sluice {
namespace {

constexpr Duration kLookAgain = std::chrono::milliseconds(1);
constexpr Duration kBusyMaintenance = std::chrono::milliseconds(100);
constexpr Duration kIdleMaintenance = std::chrono::seconds(1);

}  // namespace

Service::Service(Network& network, Memory& memory, const wire::ServiceConfigT& config,
                 std::function<void(Service&)> on_unused)
    : network_(network),
      transport_(network.open(config, *this)),
      on_unused_(std::move(on_unused)),
      addresses_(config.urls.front()->host.empty() ? 0 : config.urls.size(),
                 std::chrono::milliseconds(config.resolve_interval_ms)),
      scheduler_(*transport_, memory) {}

void Service::close() {
  is_closed_ = true;
  transport_->close();
  scheduler_.close();
}

template <typename Work>
void Service::post_turn(Work work) {
  network_.post([self = shared_from_this(), work = std::move(work)] {
    const TimePoint now = self->network_.now();
    work(*self, now);
    self->end_turn(now);
  });
}

void Service::settle(std::shared_ptr<StreamContext> stream, double excess, const Bill& bill) {
  post_turn([stream = std::move(stream), excess, bill](Service& self, TimePoint now) {
    self.scheduler_.settle(*stream, excess, bill, now);
  });
}

void Service::report_lease(std::function<void(const wire::LeaseUseT&)> receive) {
  network_.post([self = shared_from_this(), receive = std::move(receive)] {
    receive(self->scheduler_.report_lease(self->network_.now()));
  });
}

void Service::grant_lease(wire::LeaseGrantT grant) {
  post_turn([grant = std::move(grant)](Service& self, TimePoint now) { self.scheduler_.grant_lease(grant, now); });
}

void Service::wake_if(bool needed) {
  if (needed) {
    post_turn([](Service& self, TimePoint now) { self.take_submissions(self.last_call_at_ > now - kLookAgain, now); });
  }
}

void Service::take_submissions(bool will_look_again, TimePoint now) {
  submissions_.take(taken_, will_look_again);
  // Only ever brought forward: moving a timer is a system call.
  look_again_at_ = will_look_again ? std::min(look_again_at_, now + kLookAgain) : kNever;
  for (auto& stream : is_closed_ ? std::span<std::shared_ptr<StreamContext>>() : taken_.joins) {
    if (const auto& credentials = stream->settings().credentials) {
      credentials->on_checked([service = weak_from_this()] {
        if (const std::shared_ptr<Service> self = service.lock()) {
          self->post_turn([](Service& /*self*/, TimePoint /*now*/) {});
        }
      });
    }
    scheduler_.join(std::move(stream), addresses_, now);
    maintenance_at_ = now;
  }
  last_call_at_ = taken_.calls.empty() ? last_call_at_ : now;
  for_each_call(taken_.calls, prefetch<Call>, [&](CallPtr& call) { scheduler_.add(std::move(call), now); });
  for (const auto& stream : taken_.leaves) {
    scheduler_.leave(*stream, now);
  }
  taken_.joins.clear();
  taken_.calls.clear();
  taken_.leaves.clear();
}

void Service::end_turn(TimePoint now) {
  if (is_closed_) {
    return;
  }
  if (now >= maintenance_at_) {
    maintain(now);
  }
  const TimePoint wake = scheduler_.end_turn(moment(now));
  set_timer(std::min({wake, look_again_at_, maintenance_at_}));
}

void Service::set_timer(TimePoint time) {
  if (time < timer_at_) {
    timer_at_ = time;
    transport_->set_timer(time);
  }
}

// Each slot is filled before the next reply counts, or flow control would see fewer in flight than the server has.
void Service::on_ended(std::span<Exchange* const> ended) {
  const TimePoint now = network_.now();
  for (std::size_t i = 0; i < ended.size(); ++i) {
    if (i > 0) {
      scheduler_.dispatch(moment(now));
    }
    if (ended[i] != nullptr) {
      scheduler_.finish(*ended[i], moment(now));
    }
  }
  end_turn(now);
}

bool Service::admit_reply(Exchange& exchange, std::size_t bytes) {
  const TimePoint now = network_.now();
  const bool is_admitted = scheduler_.in_flight().admit_reply(exchange, bytes, now);
  set_timer(scheduler_.in_flight().next_wake(now));
  return is_admitted;
}

void Service::on_timer() {
  const std::shared_ptr<Service> keep_alive = shared_from_this();
  const TimePoint now = network_.now();
  timer_at_ = kNever;
  if (now >= look_again_at_) {
    look_again_at_ = kNever;
    take_submissions(submissions_.calls() > 0, now);
  }
  for (const Exchange* overdue : scheduler_.in_flight().time_out(now)) {
    scheduler_.finish(*overdue, moment(now));
  }
  end_turn(now);
  if (scheduler_.roster().queues().empty()) {
    on_unused_(*this);
  }
}

void Service::maintain(TimePoint now) {
  Roster& roster = scheduler_.roster();
  maintenance_at_ = now + (roster.members().empty() ? kIdleMaintenance : kBusyMaintenance);
  wall_start_ = network_.wall_time() - now.time_since_epoch();
  transport_->close_old_connections(now);
  roster.forget_unused(now);
  for (ModelQueue& queue : roster.queues()) {
    if (const std::optional<std::string> stall = queue.dispatcher.stall(now)) {
      log::write(log::Level::kWarn, queue.model->urls.front().display + ' ' + *stall);
    }
  }
  if (roster.members().empty()) {
    return;
  }
  const bool is_urgent = std::ranges::any_of(
      roster.members(), [&](const Roster::Member& each) { return !each.queue->dispatcher.fleet().any_usable(now); });
  for (const std::size_t url : addresses_.take_due(is_urgent, now)) {
    transport_->resolve(url);
  }
  for (const std::size_t url : addresses_.take_late(now)) {
    for (ModelQueue& queue : roster.queues()) {
      queue.dispatcher.fleet().set_addresses(url, {});
    }
  }
}

void Service::on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) {
  const TimePoint now = network_.now();
  if (url >= Address::kFirstHost) {
    for (ModelQueue& queue : scheduler_.roster().queues()) {
      queue.hosts.on_resolved(url, ips, problem, now);
    }
    return end_turn(now);
  }
  addresses_.record(url, std::move(ips), now);
  for (ModelQueue& queue : scheduler_.roster().queues()) {
    queue.dispatcher.fleet().set_addresses(url, *addresses_.ips(url));
    if (addresses_.ips(url)->empty()) {
      queue.dispatcher.note(
          {{FailureKind::kConnection, "has a host name that was not found: " + problem}, {}, {url, {}}}, now);
    }
  }
  end_turn(now);
}

}  // namespace sluice
