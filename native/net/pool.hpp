#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "asio.hpp"
#include "connect_plan.hpp"
#include "connection.hpp"
#include "name_lookups.hpp"
#include "tls.hpp"
#include "transport.hpp"

namespace sluice {

// A service's keep-alive connections. It opens one whenever none is idle, and sends nothing twice: limits and
// retries are the caller's.
class Pool final : public Transport, private Connection::Owner, public std::enable_shared_from_this<Pool> {
 public:
  Pool(const Executor& executor, ConnectionGauges& gauges, NameLookups& lookups, const wire::ServiceConfigT& config,
       Listener& listener)
      : executor_(executor),
        gauges_(gauges),
        max_age_seconds_(static_cast<double>(config.max_connection_age_ms) / 1000),
        listener_(&listener),
        lookups_(lookups),
        timer_(executor) {
    if (config.tls) {
      tls_.emplace(*config.tls);
    }
    for (const auto& url : config.urls) {
      plans_.push_back(plan_for(*url));
    }
  }

  void resolve(std::size_t url) override { resolve_host(url, plans_[url]->peer_host); }

  void resolve_host(std::size_t url, const std::string& host) override {
    ErrorCode is_name;
    (void)asio::ip::make_address(host, is_name);
    if (!is_name) {
      asio::post(executor_, [self = shared_from_this(), url, host] { self->report(url, {host}, {}); });
      return;
    }
    lookups_.find(host, [pool = weak_from_this(), url](const NameLookups::Answer& answer) {
      if (const std::shared_ptr<Pool> self = pool.lock()) {
        self->report(url, answer.ips, answer.problem);
      }
    });
  }

  void send(Exchange& exchange) override {
    const auto idle = idle_.find(*exchange.address);
    if (exchange.needs_new_connection || idle == idle_.end() || idle->second.empty()) {
      connect(exchange);
      return;
    }
    // The most recently used, so that the ones a lower load no longer needs grow old and close.
    Connection& connection = add_busy(std::move(idle->second.back()));
    idle->second.pop_back();
    connection.prepare(exchange);
    is_reporting_ ? prepared_.push_back(&connection) : connection.write();
  }

  void abort(Exchange& exchange) override {
    std::ranges::replace(ended_, &exchange, nullptr);
    const auto found = std::ranges::find(busy_, &exchange, &Connection::exchange);
    if (found != busy_.end()) {
      std::erase(prepared_, found->get());
      take_busy(**found)->close();
    }
  }

  void resume(Exchange& exchange) override {
    // What TLS had buffered may have completed it.
    if (const auto found = std::ranges::find(busy_, &exchange, &Connection::exchange); found != busy_.end()) {
      (*found)->resume();
    }
  }

  void set_timer(TimePoint time) override {
    timer_.expires_at(time);
    timer_.async_wait([self = shared_from_this()](const ErrorCode& error) {
      if (!error && self->listener_ != nullptr) {
        self->listener_->on_timer();
      }
    });
  }

  void close_old_connections(TimePoint now) override {
    checked_at_ = now;
    if (listener_ != nullptr && !busy_.empty()) {
      asio::post(executor_, [self = shared_from_this()] { self->look_for_closes(); });
    }
    for (auto& [address, connections] : idle_) {
      for (const auto& connection : connections) {
        if (connection->expires_at() <= now) {
          connection->close();
        }
      }
      std::erase_if(connections, [](const auto& connection) { return !connection->is_open(); });
    }
    std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
  }

  void close() override {
    listener_ = nullptr;
    timer_.cancel();
    prepared_.clear();
    close_old_connections(kNever);
    std::ranges::for_each(std::exchange(busy_, {}), &Connection::close);
  }

 private:
  // Of all the hosts that rows have named together, of which there may be any number.
  static constexpr std::size_t kMostIdleToHosts = 256;

  std::shared_ptr<ConnectPlan> plan_for(const wire::UrlT& url) {
    return std::make_shared<ConnectPlan>(url, tls_ ? &*tls_ : nullptr);
  }

  void report(std::size_t url, std::vector<std::string> ips, const std::string& problem) {
    if (listener_ != nullptr) {
      const bool is_proxied = url < plans_.size() && plans_[url]->is_proxied;
      const std::string whose = is_proxied ? "that of its proxy, " + plans_[url]->peer_host + ": " : "";
      listener_->on_resolved(url, std::move(ips), whose + problem);
    }
  }

  void connect(Exchange& exchange) {
    // Connections that were opened together must not all be replaced together.
    const Duration age = from_seconds(max_age_seconds_ * std::uniform_real_distribution(0.75, 1.0)(random_));
    const Address& address = *exchange.address;
    Connection::Owner& owner = *this;
    std::shared_ptr<ConnectPlan> plan = exchange.host != nullptr ? plan_for(*exchange.host) : plans_[address.url];
    add_busy(std::make_shared<Connection>(executor_, owner, gauges_, std::move(plan), address,
                                          TimePoint::clock::now() + age))
        .connect_and_send(exchange);
  }

  Connection& add_busy(std::shared_ptr<Connection> connection) {
    connection->place = busy_.size();
    return *busy_.emplace_back(std::move(connection));
  }

  std::shared_ptr<Connection> take_busy(const Connection& connection) {
    busy_.back()->place = connection.place;
    std::swap(busy_[connection.place], busy_.back());
    std::shared_ptr<Connection> taken = std::move(busy_.back());
    busy_.pop_back();
    return taken;
  }

  void on_ended(Connection& connection, Exchange& exchange) override {
    std::shared_ptr<Connection> taken = take_busy(connection);
    if (taken->is_open() && taken->expires_at() > checked_at_) {
      taken->idle_order = ++idled_;
      idle_[connection.address()].push_back(std::move(taken));
    } else {
      taken->close();
    }
    if (ended_.empty()) {
      asio::post(executor_, asio::bind_allocator(report_memory_.allocator(),
                                                 [self = shared_from_this()] { self->report_ended(); }));
    }
    exchange.has_ended = true;
    ended_.push_back(&exchange);
  }

  // After the other sockets that were ready, so that the listener pays for a turn once and not for each reply.
  void report_ended() {
    is_reporting_ = true;
    try {
      if (listener_ != nullptr) {
        listener_->on_ended(ended_);
      }
    } catch (...) {
      end_report();
      throw;
    }
    end_report();
  }

  // The kernel's code and ours push each other out of the processor's caches, so each runs for many requests in a row.
  void end_report() {
    is_reporting_ = false;
    ended_.clear();
    std::ranges::for_each(prepared_, &Connection::write);
    prepared_.clear();
    for (auto& [address, idle] : idle_) {
      // The newest are last, and one that is closed leaves the list.
      for (std::size_t left = idle.size(); left > 0 && std::shared_ptr(idle[left - 1])->look_for_close_once();) {
        --left;
      }
    }
    close_surplus();
  }

  // Those that have been idle longest go first, and a few more than must, so that this is seldom needed.
  void close_surplus() {
    std::size_t count = 0;
    const auto first_host = [&] { return idle_.lower_bound({Address::kFirstHost, {}}); };
    for (auto entry = first_host(); entry != idle_.end();) {
      count += entry->second.size();
      entry = entry->second.empty() ? idle_.erase(entry) : std::next(entry);
    }
    if (count <= kMostIdleToHosts) {
      return;
    }
    std::vector<std::shared_ptr<Connection>> idle;
    for (auto entry = first_host(); entry != idle_.end(); ++entry) {
      idle.insert(idle.end(), entry->second.begin(), entry->second.end());
    }
    std::ranges::sort(idle, {}, &Connection::idle_order);
    idle.resize(count - (kMostIdleToHosts * 7 / 8));
    for (const std::shared_ptr<Connection>& connection : idle) {
      connection->close();
      on_closed_while_idle(*connection);
    }
  }

  // A connection that was used again at once is spared that system call, unless its reply is slow to come.
  void look_for_closes() {
    for (const std::shared_ptr<Connection>& connection : std::vector(busy_)) {
      connection->look_for_close_once();
    }
  }

  bool admit_reply(Exchange& exchange, std::size_t bytes) override { return listener_->admit_reply(exchange, bytes); }

  void on_closed_while_idle(Connection& connection) override {
    std::erase_if(idle_[connection.address()], [&](const auto& idle) { return idle.get() == &connection; });
  }

  Executor executor_;
  ConnectionGauges& gauges_;
  double max_age_seconds_;
  std::optional<TlsContext> tls_;
  std::vector<std::shared_ptr<ConnectPlan>> plans_;
  Listener* listener_;
  NameLookups& lookups_;
  Timer timer_;
  std::minstd_rand random_{static_cast<std::uint32_t>(TimePoint::clock::now().time_since_epoch().count())};
  TimePoint checked_at_ = kLongAgo;
  std::uint64_t idled_ = 0;
  std::vector<std::shared_ptr<Connection>> busy_;
  std::vector<Exchange*> ended_;
  HandlerMemory report_memory_;
  // While the listener hears of those, its new requests wait here.
  bool is_reporting_ = false;
  std::vector<Connection*> prepared_;
  std::map<Address, std::vector<std::shared_ptr<Connection>>> idle_;
};

}  // namespace sluice
