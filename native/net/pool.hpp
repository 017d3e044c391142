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
#include "connection.hpp"
#include "credentials.hpp"
#include "path.hpp"
#include "tls.hpp"
#include "transport.hpp"

namespace sluice {

// A service's keep-alive connections. It opens one whenever none is idle: the limits are the caller's.
class Pool final : public Transport, private Connection::Owner, public std::enable_shared_from_this<Pool> {
 public:
  Pool(const Executor& executor, ConnectionGauges& gauges, const wire::ServiceConfigT& config, Listener& listener)
      : executor_(executor),
        gauges_(gauges),
        max_age_seconds_(static_cast<double>(config.max_connection_age_ms) / 1000),
        listener_(&listener),
        resolver_(executor),
        timer_(executor) {
    if (config.tls) {
      tls_.emplace(*config.tls);
    }
    for (const auto& url : config.urls) {
      paths_.emplace_back(*url, tls_ ? &*tls_ : nullptr);
    }
  }

  void resolve(std::size_t url) override {
    const std::string& host = paths_[url].peer_host;
    ErrorCode is_name;
    (void)asio::ip::make_address(host, is_name);
    // A literal address does not queue behind another service's slow lookup.
    if (!is_name) {
      asio::post(executor_, [self = shared_from_this(), url, host] { self->report(url, {host}, {}); });
      return;
    }
    resolver_.async_resolve(
        host, "", [self = shared_from_this(), url](const ErrorCode& error, const Resolver::results_type& found) {
          std::vector<std::string> ips;
          for (const auto& entry : found) {
            ips.push_back(entry.endpoint().address().to_string());
          }
          self->report(url, std::move(ips), error);
        });
  }

  void send(Exchange& exchange) override {
    exchange.resends = 0;
    dispatch(exchange);
  }

  void abort(Exchange& exchange) override {
    const auto found = std::ranges::find(busy_, &exchange, &Connection::exchange);
    if (found != busy_.end()) {
      take_busy(**found)->close();
    }
    std::erase_if(refused_, [&](const auto& entry) { return entry.second == &exchange; });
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
    refused_.clear();
    timer_.cancel();
    resolver_.cancel();
    close_old_connections(kNever);
    std::ranges::for_each(std::exchange(busy_, {}), &Connection::close);
  }

 private:
  // One for credentials that were replaced while the request was out, and one for what a fresh look then finds.
  static constexpr unsigned kMostResends = 2;

  void report(std::size_t url, std::vector<std::string> ips, const ErrorCode& error) {
    if (listener_ != nullptr) {
      const Path& path = paths_[url];
      const std::string whose = path.is_proxied ? "that of its proxy, " + path.peer_host + ": " : "";
      listener_->on_resolved(url, std::move(ips), whose + error.message());
    }
  }

  void dispatch(Exchange& exchange) {
    const auto idle = idle_.find(*exchange.address);
    if (idle == idle_.end() || idle->second.empty()) {
      connect(exchange);
      return;
    }
    // The most recently used, so that the ones a lower load no longer needs grow old and close.
    busy_.push_back(std::move(idle->second.back()));
    idle->second.pop_back();
    busy_.back()->send(exchange);
  }

  void connect(Exchange& exchange) {
    // Connections that were opened together must not all be replaced together.
    const Duration age = from_seconds(max_age_seconds_ * std::uniform_real_distribution(0.75, 1.0)(random_));
    const Address& address = *exchange.address;
    Connection::Owner& owner = *this;
    busy_.push_back(std::make_shared<Connection>(executor_, owner, gauges_, paths_[address.url], address,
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
    if (may_need_renewal(exchange)) {
      await_renewal(exchange);
    } else {
      listener_->on_ended(exchange);
    }
  }

  // Some gateways answer an expired token with 403.
  static bool may_need_renewal(const Exchange& exchange) {
    return (exchange.reply.status == 401 || exchange.reply.status == 403) && !exchange.failure &&
           exchange.credentials != nullptr && exchange.credentials->is_renewable() && exchange.resends < kMostResends;
  }

  // The exchange goes on meanwhile, so that only a refusal of up-to-date credentials counts as one.
  void await_renewal(Exchange& exchange) {
    refused_.emplace(++last_ticket_, &exchange);
    exchange.credentials->report_refusal(exchange.credentials_version,
                                         [executor = executor_, pool = weak_from_this(), ticket = last_ticket_] {
                                           asio::post(executor, [pool, ticket] {
                                             if (const auto self = pool.lock()) {
                                               self->on_credentials_checked(ticket);
                                             }
                                           });
                                         });
  }

  void on_credentials_checked(std::uint64_t ticket) {
    const auto entry = refused_.extract(ticket);
    if (!entry) {
      return;
    }
    Exchange& exchange = *entry.mapped();
    if (exchange.credentials->version() == exchange.credentials_version) {
      listener_->on_ended(exchange);
    } else {
      ++exchange.resends;
      exchange.connected = false;
      dispatch(exchange);
    }
  }

  void on_stale(Connection& connection, Exchange& exchange) override {
    take_busy(connection);
    exchange.connected = false;
    connect(exchange);
  }

  void on_closed_while_idle(Connection& connection) override {
    std::erase_if(idle_[connection.address()], [&](const auto& idle) { return idle.get() == &connection; });
  }

  Executor executor_;
  ConnectionGauges& gauges_;
  double max_age_seconds_;
  std::optional<TlsContext> tls_;
  std::vector<Path> paths_;
  Listener* listener_;
  Resolver resolver_;
  Timer timer_;
  std::minstd_rand random_{static_cast<std::uint32_t>(TimePoint::clock::now().time_since_epoch().count())};
  TimePoint checked_at_ = kLongAgo;
  std::vector<std::shared_ptr<Connection>> busy_;
  std::map<Address, std::vector<std::shared_ptr<Connection>>> idle_;
  // Exchanges that wait for their credentials to be checked.
  std::map<std::uint64_t, Exchange*> refused_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace sluice
