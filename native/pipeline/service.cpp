#include "service.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookAgain = 1ms;
constexpr Duration kBusyHousekeeping = 100ms;
constexpr Duration kIdleHousekeeping = 1s;
// What was learned of a model outlives the gaps between a job's stages and a stream's micro-batches.
constexpr Duration kUnusedLife = 10min;
// An address that drops packets must not use up startupTimeout or hold a batch for all of requestTimeout.
constexpr Duration kConnectTimeout = 10s;
// Replies this quick are worth collecting before a task is woken.
constexpr Duration kQuickReply = 1ms;

Mailbox& mailbox_of(const Call& call) { return static_cast<Mailbox&>(*call.caller); }

void add(std::atomic<std::int64_t>& counter, std::size_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + static_cast<std::int64_t>(amount), std::memory_order_relaxed);
}

template <typename T>
T smallest_set(T one, T other) {
  return one > 0 && (other <= 0 || one < other) ? one : other;
}

TimePoint timeout_of(const Call& call) {
  return call.connected ? call.times_out_at : std::min(call.times_out_at, call.sent_at + kConnectTimeout);
}

}  // namespace

Service::Service(Network& network, const wire::ServiceConfigT& config, std::function<void(Service&)> on_unused)
    : network_(network),
      transport_(network.open(config, *this)),
      on_unused_(std::move(on_unused)),
      addresses_(config.urls.size(), std::chrono::milliseconds(config.resolve_interval_ms)) {}

void Service::close() {
  is_closed_ = true;
  transport_->close();
  in_flight_.clear();
  requests_ = 0;
  members_.clear();
  routes_.clear();
}

void Service::wake_if(bool needed) {
  if (needed) {
    network_.post([self = shared_from_this()] {
      const TimePoint now = self->network_.now();
      self->read_inbox(self->last_call_at_ > now - kLookAgain, now);
      self->advance(now);
    });
  }
}

void Service::read_inbox(bool will_look_again, TimePoint now) {
  inbox_.take(post_, will_look_again);
  // Only ever brought forward: moving a timer is a system call.
  look_again_at_ = will_look_again ? std::min(look_again_at_, now + kLookAgain) : kNever;
  for (auto& stream : post_.joins) {
    admit(std::move(stream), now);
  }
  for (CallPtr& call : post_.calls) {
    last_call_at_ = now;
    if (Route* route = route_of(*call->caller)) {
      route->dispatcher.add(std::move(call));
    }
  }
  for (const auto& stream : post_.leaves) {
    dismiss(*stream);
  }
  post_.joins.clear();
  post_.calls.clear();
  post_.leaves.clear();
}

void Service::admit(std::shared_ptr<Mailbox> stream, TimePoint now) {
  if (is_closed_) {
    return;
  }
  const std::shared_ptr<Model>& model = stream->settings().model;
  auto route = std::ranges::find(routes_, model, &Route::model);
  if (route == routes_.end()) {
    std::vector<FleetUrl> urls;
    for (const wire::UrlT& url : model->urls()) {
      urls.push_back({url.display, url.fallback});
    }
    const auto seed = static_cast<std::uint32_t>(now.time_since_epoch().count());
    route = routes_.insert(routes_.end(), Route{model, Dispatcher(std::move(urls), budget_, seed), now});
    for (std::size_t url = 0; url < model->urls().size(); ++url) {
      if (const auto& ips = addresses_.ips(url)) {
        route->dispatcher.fleet().set_addresses(url, *ips);
      }
    }
  }
  ++model->streams;
  members_.push_back({std::move(stream), &*route});
  excuse_wait(now);
  apply_limits();
  housekeeping_at_ = now;
}

void Service::dismiss(const Caller& stream) {
  Route* route = route_of(stream);
  if (route == nullptr) {
    return;
  }
  for (std::size_t i = in_flight_.size(); i-- > 0;) {
    if (in_flight_[i]->caller.get() == &stream) {
      transport_->abort(*in_flight_[i]);
      route->dispatcher.abandon(take_in_flight(*in_flight_[i]));
    }
  }
  route->dispatcher.withdraw(stream);
  route->used_at = network_.now();
  --route->model->streams;
  std::erase_if(members_, [&](const Member& member) { return member.stream.get() == &stream; });
  apply_limits();
}

void Service::apply_limits() {
  limits_ = {};
  for (const Member& member : members_) {
    const Limits& own = member.stream->settings().limits;
    limits_ = {smallest_set(limits_.concurrency, own.concurrency),
               smallest_set(limits_.requests_per_second, own.requests_per_second),
               smallest_set(limits_.rows_per_second, own.rows_per_second), limits_.is_leased || own.is_leased};
  }
  for (Route& route : routes_) {
    route.dispatcher.tuner().set_concurrency_is_fixed(limits_.concurrency != 0);
  }
}

Service::Route* Service::route_of(const Caller& stream) const {
  const auto member = std::ranges::find_if(members_, [&](const Member& each) { return each.stream.get() == &stream; });
  return member == members_.end() ? nullptr : member->route;
}

void Service::advance(TimePoint now) {
  if (is_closed_) {
    return;
  }
  if (now >= housekeeping_at_) {
    keep_house(now);
  }
  if (limits_.is_leased) {
    excuse_wait(now);
  }
  TimePoint wake = kNever;
  // A failed stream leaves before more of its calls are sent, and its slots are then filled again.
  for (bool is_settling = true; is_settling;) {
    std::ranges::for_each(routes_, [&](Route& route) { deliver(route, now); });
    while (send_one(now)) {
    }
    is_settling = false;
    for (Route& route : routes_) {
      wake = std::min(wake, route.dispatcher.expire(now));
      is_settling |= !route.dispatcher.settled().empty();
    }
  }
  for (Route& route : routes_) {
    const Tuner& tuner = route.dispatcher.tuner();
    const auto tuned = static_cast<std::size_t>(std::max(1.0, tuner.concurrency()));
    const std::size_t own = limits_.concurrency != 0 ? limits_.concurrency : tuned;
    route.model->concurrency.store(limits_.is_leased ? std::clamp<std::size_t>(lease_.share(now).slots, 1, own) : own,
                                   std::memory_order_relaxed);
    route.model->batch_rows.store(tuner.batch_rows(), std::memory_order_relaxed);
    route.model->calls.store(route.dispatcher.calls(), std::memory_order_relaxed);
  }
  const TimePoint paced = std::max(request_pacer_.ready_at(), row_pacer_.ready_at());
  wake = std::min({wake, paced > now ? paced : kNever, look_again_at_, first_timeout_at_, housekeeping_at_,
                   lease_.next_admission(now)});
  if (wake < timer_at_) {
    timer_at_ = wake;
    transport_->set_timer(wake);
  }
}

bool Service::send_one(TimePoint now) {
  if ((limits_.concurrency != 0 && in_flight_.size() >= limits_.concurrency) || now < request_pacer_.ready_at() ||
      now < row_pacer_.ready_at() || (limits_.is_leased && !lease_.admits(in_flight_.size(), now))) {
    return false;
  }
  for (auto route = routes_.begin(); route != routes_.end(); ++route) {
    if (CallPtr call = route->dispatcher.next(now)) {
      routes_.splice(routes_.end(), routes_, route);
      start(std::move(call), now);
      return true;
    }
  }
  return false;
}

void Service::start(CallPtr call, TimePoint now) {
  Mailbox& stream = mailbox_of(*call);
  const wire::UrlT& url = stream.settings().model->urls()[call->address->url];
  call->authority = url.authority;
  call->target = call->purpose == Purpose::kMetadata ? call->metadata_target : url.target;
  call->max_reply_bytes = stream.settings().max_reply_bytes;
  call->credentials = stream.settings().credentials.get();
  add(stream.counters().requests, 1);
  add(stream.counters().retries, call->attempts > 1 ? 1 : 0);
  add(stream.counters().bytes_sent, call->request->body_size());
  request_pacer_.spend(1, limits_.requests_per_second, now);
  row_pacer_.spend(static_cast<double>(call->rows), limits_.rows_per_second, now);
  if (limits_.is_leased) {
    lease_.spend(now);
  }
  first_timeout_at_ = std::min(first_timeout_at_, timeout_of(*call));
  in_flight_.push_back(std::move(call));
  requests_.store(in_flight_.size(), std::memory_order_relaxed);
  transport_->send(*in_flight_.back());
}

CallPtr Service::take_in_flight(const Exchange& exchange) {
  std::swap(*std::ranges::find(in_flight_, &exchange, &CallPtr::get), in_flight_.back());
  CallPtr call = std::move(in_flight_.back());
  in_flight_.pop_back();
  requests_.store(in_flight_.size(), std::memory_order_relaxed);
  return call;
}

void Service::on_ended(Exchange& exchange) {
  const TimePoint now = network_.now();
  end_attempt(exchange, now);
  advance(now);
}

void Service::end_attempt(const Exchange& exchange, TimePoint now) {
  if (limits_.is_leased) {
    excuse_wait(now);
  }
  CallPtr call = take_in_flight(exchange);
  Mailbox& stream = mailbox_of(*call);
  if (call->resends > 0) {
    add(stream.counters().requests, call->resends);
    add(stream.counters().retries, call->resends);
    add(stream.counters().bytes_sent, call->resends * call->request->body_size());
  }
  add(stream.counters().bytes_received, call->reply.body.size());
  add(stream.counters().request_nanos, static_cast<std::size_t>((now - call->sent_at).count()));
  const Duration pause = call->reply.status >= 400 ? retry_after(call->reply, network_.wall_time()) : Duration{};
  route_of(stream)->dispatcher.finish(std::move(call), pause, now);
}

void Service::deliver(Route& route, TimePoint now) {
  for (CallPtr& call : route.dispatcher.settled()) {
    const std::shared_ptr<Caller> stream = call->caller;
    const bool has_failed = call->verdict == Verdict::kFailed;
    const bool can_wait = call->verdict == Verdict::kAnswered && now - call->sent_at < kQuickReply &&
                          limits_.requests_per_second == 0 && limits_.rows_per_second == 0 && !limits_.is_leased &&
                          route.dispatcher.has_unsent(*stream);
    static_cast<Mailbox&>(*stream).deliver(std::move(call), !can_wait);
    if (has_failed) {
      dismiss(*stream);
    }
  }
  route.dispatcher.settled().clear();
}

void Service::on_timer() {
  const std::shared_ptr<Service> keep_alive = shared_from_this();
  const TimePoint now = network_.now();
  timer_at_ = kNever;
  if (now >= look_again_at_) {
    look_again_at_ = kNever;
    read_inbox(inbox_.calls() > 0, now);
  }
  if (now >= first_timeout_at_) {
    time_out(now);
  }
  advance(now);
  if (routes_.empty()) {
    on_unused_(*this);
  }
}

void Service::time_out(TimePoint now) {
  first_timeout_at_ = kNever;
  for (std::size_t i = in_flight_.size(); i-- > 0;) {
    Call& call = *in_flight_[i];
    if (timeout_of(call) > now) {
      first_timeout_at_ = std::min(first_timeout_at_, timeout_of(call));
      continue;
    }
    transport_->abort(call);
    const auto millis = std::chrono::duration_cast<std::chrono::milliseconds>(timeout_of(call) - call.sent_at).count();
    call.reply = {};
    call.failure =
        Failure{FailureKind::kTimeout, (call.connected ? "did not answer within " : "did not connect within ") +
                                           std::to_string(millis) + " ms" + std::string(call.holdup)};
    end_attempt(call, now);
  }
}

void Service::keep_house(TimePoint now) {
  housekeeping_at_ = now + (members_.empty() ? kIdleHousekeeping : kBusyHousekeeping);
  transport_->close_old_connections(now);
  routes_.remove_if([&](const Route& route) { return route.model->streams == 0 && route.used_at < now - kUnusedLife; });
  if (!members_.empty()) {
    const bool is_urgent = std::ranges::any_of(
        members_, [&](const Member& member) { return !member.route->dispatcher.fleet().any_usable(now); });
    for (const std::size_t url : addresses_.take_due(is_urgent, now)) {
      transport_->resolve(url);
    }
  }
}

void Service::on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) {
  const TimePoint now = network_.now();
  addresses_.record(url, std::move(ips), now);
  for (Route& route : routes_) {
    route.dispatcher.fleet().set_addresses(url, *addresses_.ips(url));
    if (addresses_.ips(url)->empty()) {
      route.dispatcher.note(
          {{FailureKind::kConnection, "has a host name that was not found: " + problem}, {}, {url, {}}});
    }
  }
  advance(now);
}

}  // namespace sluice
