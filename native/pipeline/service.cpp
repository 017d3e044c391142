#include "service.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "log.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookAgain = 1ms;
constexpr Duration kBusyMaintenance = 100ms;
constexpr Duration kIdleMaintenance = 1s;
// What was learned of a model outlives the gaps between a job's stages and a stream's micro-batches.
constexpr Duration kUnusedLife = 10min;

// Each request takes a file descriptor, and the executor needs its own.
std::size_t most_concurrency() {
  constexpr rlim_t kMost = 4096;
  rlimit files{kMost, kMost};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<rlim_t>(files.rlim_cur / 2, 1, kMost);
}

}  // namespace

Service::Service(Network& network, Memory& memory, const wire::ServiceConfigT& config,
                 std::function<void(Service&)> on_unused)
    : network_(network),
      memory_(memory),
      transport_(network.open(config, *this)),
      on_unused_(std::move(on_unused)),
      addresses_(config.urls.size(), std::chrono::milliseconds(config.resolve_interval_ms)) {}

void Service::close() {
  is_closed_ = true;
  transport_->close();
  in_flight_.clear();
  requests_ = 0;
  members_.clear();
  models_.clear();
}

void Service::wake_if(bool needed) {
  if (needed) {
    network_.post([self = shared_from_this()] {
      const TimePoint now = self->network_.now();
      self->take_submissions(self->last_call_at_ > now - kLookAgain, now);
      self->advance(now);
    });
  }
}

void Service::take_submissions(bool will_look_again, TimePoint now) {
  submissions_.take(taken_, will_look_again);
  // Only ever brought forward: moving a timer is a system call.
  look_again_at_ = will_look_again ? std::min(look_again_at_, now + kLookAgain) : kNever;
  for (auto& stream : taken_.joins) {
    add_stream(std::move(stream), now);
  }
  for (CallPtr& call : taken_.calls) {
    last_call_at_ = now;
    if (ModelEntry* entry = model_of(*call->spec.caller)) {
      limiter_.on_queued(call->spec, now);
      if (entry->budget != nullptr) {
        entry->budget->expect(call->spec.request->most_cost);
      }
      entry->dispatcher.add(std::move(call), now);
    }
  }
  for (const auto& stream : taken_.leaves) {
    remove_stream(*stream);
  }
  taken_.joins.clear();
  taken_.calls.clear();
  taken_.leaves.clear();
}

void Service::add_stream(std::shared_ptr<StreamContext> stream, TimePoint now) {
  if (is_closed_) {
    return;
  }
  const std::shared_ptr<Model>& model = stream->settings().model;
  auto entry = std::ranges::find(models_, model, &ModelEntry::model);
  if (entry == models_.end()) {
    std::vector<FleetUrl> urls;
    for (const wire::UrlT& url : model->urls()) {
      urls.push_back({url.display, url.fallback});
    }
    const auto seed = static_cast<std::uint32_t>(now.time_since_epoch().count());
    entry = models_.insert(
        models_.end(), ModelEntry{model, Dispatcher(std::move(urls), retry_budget_, most_concurrency(), seed), now});
    for (std::size_t url = 0; url < model->urls().size(); ++url) {
      if (const auto& ips = addresses_.ips(url)) {
        entry->dispatcher.fleet().set_addresses(url, *ips);
      }
    }
  }
  ++model->streams;
  if (const std::string& id = stream->settings().budget; !id.empty()) {
    entry->budget = &budgets_[id];
  }
  if (const auto& credentials = stream->settings().credentials) {
    watch(*credentials);
  }
  members_.push_back({std::move(stream), &*entry});
  extend_deadlines(now);
  apply_limits();
  maintenance_at_ = now;
}

void Service::watch(Credentials& credentials) {
  credentials.on_checked([service = weak_from_this()] {
    if (const std::shared_ptr<Service> self = service.lock()) {
      self->network_.post([self] { self->advance(self->network_.now()); });
    }
  });
}

void Service::remove_stream(const Caller& stream) {
  ModelEntry* entry = model_of(stream);
  if (entry == nullptr) {
    return;
  }
  for (std::size_t i = in_flight_.size(); i-- > 0;) {
    if (in_flight_[i]->spec.caller.get() == &stream) {
      transport_->abort(in_flight_[i]->attempt);
      log_attempt(*in_flight_[i], "was left before it answered", network_.now());
      entry->dispatcher.abandon(take_in_flight(in_flight_[i]->attempt));
    }
  }
  entry->dispatcher.withdraw(stream);
  entry->used_at = network_.now();
  --entry->model->streams;
  std::erase_if(members_, [&](const Member& member) { return member.stream.get() == &stream; });
  apply_limits();
}

void Service::apply_limits() {
  Limits limits;
  for (const Member& member : members_) {
    limits = limits.with(member.stream->settings().limits);
  }
  limiter_.set_limits(limits, network_.now());
  // The limit holds for all, and within it the other models are still tuned.
  for (ModelEntry& entry : models_) {
    entry.has_fixed_concurrency = std::ranges::any_of(members_, [&](const Member& member) {
      return member.model == &entry && member.stream->settings().limits.concurrency != 0;
    });
    entry.dispatcher.flow().tuner().set_concurrency_is_fixed(entry.has_fixed_concurrency);
  }
}

Service::Member* Service::member_of(const Caller& stream) {
  const auto member = std::ranges::find_if(members_, [&](const Member& each) { return each.stream.get() == &stream; });
  return member == members_.end() ? nullptr : &*member;
}

Service::ModelEntry* Service::model_of(const Caller& stream) {
  const Member* member = member_of(stream);
  return member == nullptr ? nullptr : member->model;
}

void Service::advance(TimePoint now) {
  if (is_closed_) {
    return;
  }
  if (now >= maintenance_at_) {
    maintain(now);
  }
  if (limiter_.limits().is_leased) {
    extend_deadlines(now);
  }
  if (has_paused_replies_) {
    resume_replies(now);
  }
  TimePoint wake = has_paused_replies_ ? now + kMemoryPoll : kNever;
  // A failed stream leaves before more of its calls are sent, and its slots are then filled again.
  for (bool is_settling = true; is_settling;) {
    std::ranges::for_each(models_, [&](ModelEntry& entry) {
      entry.dispatcher.resume(now);
      deliver(entry, now);
    });
    while (send_one(now)) {
    }
    is_settling = false;
    for (ModelEntry& entry : models_) {
      wake = std::min(wake, entry.dispatcher.expire(now));
      is_settling |= !entry.dispatcher.settled().empty();
    }
  }
  const Limits& limits = limiter_.limits();
  for (ModelEntry& entry : models_) {
    FlowControl& flow = entry.dispatcher.flow();
    const std::size_t own = std::min(flow.concurrency(entry.has_fixed_concurrency ? limits.concurrency : 0),
                                     limits.concurrency != 0 ? limits.concurrency : SIZE_MAX);
    entry.model->concurrency.store(
        limits.is_leased ? std::clamp<std::size_t>(limiter_.lease.share(now).slots, 1, own) : own,
        std::memory_order_relaxed);
    entry.model->batch_rows.store(flow.tuner().batch_rows(), std::memory_order_relaxed);
    entry.model->calls.store(entry.dispatcher.calls(), std::memory_order_relaxed);
  }
  set_timer(std::min({wake, limiter_.next_admission(now), look_again_at_, first_timeout_at_, maintenance_at_}));
}

void Service::set_timer(TimePoint time) {
  if (time < timer_at_) {
    timer_at_ = time;
    transport_->set_timer(time);
  }
}

bool Service::send_one(TimePoint now) {
  std::size_t slots = 0;
  for (const ModelEntry& entry : models_) {
    slots += entry.dispatcher.slots();
  }
  // The server is done with replies that wait for memory, and a batch that would free some may need a turn.
  const bool is_stalled = has_paused_replies_ && std::ranges::all_of(in_flight_, [](const CallPtr& call) {
                            return call->attempt.awaited_bytes > 0;
                          });
  if (!limiter_.admits(is_stalled ? 0 : slots, now)) {
    return false;
  }
  for (auto entry = models_.begin(); entry != models_.end(); ++entry) {
    if (entry->budget != nullptr && !entry->budget->admits()) {
      continue;
    }
    if (CallPtr call = entry->dispatcher.next(is_stalled, now)) {
      if (entry->budget != nullptr) {
        call->attempt.reserved = entry->budget->spend(call->spec.request->most_cost);
      }
      models_.splice(models_.end(), models_, entry);
      start(std::move(call), now);
      return true;
    }
  }
  return false;
}

void Service::on_timer() {
  const std::shared_ptr<Service> keep_alive = shared_from_this();
  const TimePoint now = network_.now();
  timer_at_ = kNever;
  if (now >= look_again_at_) {
    look_again_at_ = kNever;
    take_submissions(submissions_.calls() > 0, now);
  }
  if (now >= first_timeout_at_) {
    time_out(now);
  }
  advance(now);
  if (models_.empty()) {
    on_unused_(*this);
  }
}

void Service::maintain(TimePoint now) {
  maintenance_at_ = now + (members_.empty() ? kIdleMaintenance : kBusyMaintenance);
  transport_->close_old_connections(now);
  models_.remove_if(
      [&](const ModelEntry& entry) { return entry.model->streams == 0 && entry.used_at < now - kUnusedLife; });
  for (ModelEntry& entry : models_) {
    if (const std::optional<std::string> stall = entry.dispatcher.stall(now)) {
      log::write(log::Level::kWarn, entry.model->urls().front().display + ' ' + *stall);
    }
  }
  if (!members_.empty()) {
    const bool is_urgent = std::ranges::any_of(
        members_, [&](const Member& member) { return !member.model->dispatcher.fleet().any_usable(now); });
    for (const std::size_t url : addresses_.take_due(is_urgent, now)) {
      transport_->resolve(url);
    }
    for (const std::size_t url : addresses_.take_late(now)) {
      std::ranges::for_each(models_, [&](ModelEntry& entry) { entry.dispatcher.fleet().set_addresses(url, {}); });
    }
  }
}

void Service::on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) {
  const TimePoint now = network_.now();
  addresses_.record(url, std::move(ips), now);
  for (ModelEntry& entry : models_) {
    entry.dispatcher.fleet().set_addresses(url, *addresses_.ips(url));
    if (addresses_.ips(url)->empty()) {
      entry.dispatcher.note(
          {{FailureKind::kConnection, "has a host name that was not found: " + problem}, {}, {url, {}}}, now);
    }
  }
  advance(now);
}

}  // namespace sluice
