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
      plans_.emplace_back(*url, tls_ ? &*tls_ : nullptr);
    }
  }

  void resolve(std::size_t url) override {
    const std::string& host = plans_[url].peer_host;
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
    busy_.push_back(std::move(idle->second.back()));
    idle->second.pop_back();
    busy_.back()->send(exchange);
  }

  void abort(Exchange& exchange) override {
    const auto found = std::ranges::find(busy_, &exchange, &Connection::exchange);
    if (found != busy_.end()) {
      take_busy(**found)->close();
    }
  }

  void resume(Exchange& exchange) override { (*std::ranges::find(busy_, &exchange, &Connection::exchange))->resume(); }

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
    close_old_connections(kNever);
    std::ranges::for_each(std::exchange(busy_, {}), &Connection::close);
  }

 private:
  void report(std::size_t url, std::vector<std::string> ips, const std::string& problem) {
    if (listener_ != nullptr) {
      const ConnectPlan& plan = plans_[url];
      const std::string whose = plan.is_proxied ? "that of its proxy, " + plan.peer_host + ": " : "";
      listener_->on_resolved(url, std::move(ips), whose + problem);
    }
  }

  void connect(Exchange& exchange) {
    // Connections that were opened together must not all be replaced together.
    const Duration age = from_seconds(max_age_seconds_ * std::uniform_real_distribution(0.75, 1.0)(random_));
    const Address& address = *exchange.address;
    Connection::Owner& owner = *this;
    busy_.push_back(std::make_shared<Connection>(executor_, owner, gauges_, plans_[address.url], address,
                                                 TimePoint::clock::now() + age));
    busy_.back()->connect_and_send(exchange);
  }

  std::shared_ptr<Connection> take_busy(const Connection& connection) {
    std::swap(*std::ranges::find(busy_, &connection, &std::shared_ptr<Connection>::get), busy_.back());
    std::shared_ptr<Connection> taken = std::move(busy_.back());
    busy_.pop_back();
    return taken;
  }

  void on_ended(Connection& connection, Exchange& exchange) override {
    std::shared_ptr<Connection> taken = take_busy(connection);
    if (taken->is_open() && taken->expires_at() > checked_at_) {
      idle_[connection.address()].push_back(std::move(taken));
    } else {
      taken->close();
    }
    listener_->on_ended(exchange);
  }

  bool admit_reply(Exchange& exchange, std::size_t bytes) override { return listener_->admit_reply(exchange, bytes); }

  void on_closed_while_idle(Connection& connection) override {
    std::erase_if(idle_[connection.address()], [&](const auto& idle) { return idle.get() == &connection; });
  }

  Executor executor_;
  ConnectionGauges& gauges_;
  double max_age_seconds_;
  std::optional<TlsContext> tls_;
  std::vector<ConnectPlan> plans_;
  Listener* listener_;
  NameLookups& lookups_;
  Timer timer_;
  std::minstd_rand random_{static_cast<std::uint32_t>(TimePoint::clock::now().time_since_epoch().count())};
  TimePoint checked_at_ = kLongAgo;
  std::vector<std::shared_ptr<Connection>> busy_;
  std::map<Address, std::vector<std::shared_ptr<Connection>>> idle_;
};

}  // namespace sluice
