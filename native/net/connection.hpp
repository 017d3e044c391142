#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "asio.hpp"
#include "channel.hpp"
#include "connect_plan.hpp"
#include "diagnosis.hpp"
#include "exchange.hpp"
#include "reply_reader.hpp"
#include "request_head.hpp"

namespace sluice {

// One HTTP/1.1 connection, carrying one exchange at a time. It always has a read pending, so it sees an error reply
// while the body is still being written, and a close while it is idle. Its handlers keep it alive.
class Connection : public Channel<Connection>, public std::enable_shared_from_this<Connection> {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // The exchange has a reply or a failure. The connection is still open if it can carry another.
    virtual void on_ended(Connection& connection, Exchange& exchange) = 0;
    virtual bool admit_reply(Exchange& exchange, std::size_t bytes) = 0;
    virtual void on_closed_while_idle(Connection& connection) = 0;
  };

  // `owner` must last until it is closed.
  Connection(const Executor& executor, Owner& owner, ConnectionGauges& gauges, std::shared_ptr<ConnectPlan> plan,
             Address address, TimePoint expires_at)
      : Channel(executor),
        owner_(owner),
        gauges_(gauges),
        plan_(std::move(plan)),
        address_(std::move(address)),
        expires_at_(expires_at) {
    ++gauges_.open;
  }

  // Its place among its owner's busy ones.
  std::size_t place = 0;
  // Of its owner's connections, the later to become idle has the higher.
  std::uint64_t idle_order = 0;

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] TimePoint expires_at() const { return expires_at_; }
  [[nodiscard]] const Exchange* exchange() const { return exchange_; }

  void connect_and_send(Exchange& exchange) {
    take(exchange);
    connect({asio::ip::make_address(address_.ip), plan_->peer_port});
  }

  // For one that is connected. Nothing leaves before write().
  void prepare(Exchange& exchange) {
    is_reused_ = true;
    take(exchange);
    stage_request();
  }
  using Channel::write;

  // Once after each reply. False if that was done already.
  bool look_for_close_once() {
    const bool is_due = is_open() && std::exchange(may_hide_close_, false);
    if (is_due) {
      look_for_close();
    }
    return is_due;
  }

  // The owner hears nothing more.
  void close() {
    if (is_open()) {
      release();
      close_socket();
      --gauges_.open;
    }
  }

 private:
  friend class Channel<Connection>;

  enum class Stage : std::uint8_t { kTunnel, kHandshake, kHttp };

  void take(Exchange& exchange) {
    exchange_ = &exchange;
    exchange.waiting_for = {};
    count_busy(1);
    expect_reply();
  }

  void expect_reply() {
    reader_.expect(exchange_->reply, exchange_->max_reply_bytes, exchange_->request->method == "HEAD");
  }

  // Only the I/O thread writes it, and a locked instruction would wait for all of the reply's stores.
  void count_busy(int change) {
    gauges_.busy.store(gauges_.busy.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }

  Exchange* release() {
    count_busy(exchange_ != nullptr ? -1 : 0);
    return std::exchange(exchange_, nullptr);
  }

  void on_connected(const ErrorCode& error) {
    if (error) {
      fail(FailureKind::kConnection, "could not be reached: " + error.message());
    } else if (!plan_->tunnel_request.empty()) {
      stage_ = Stage::kTunnel;
      exchange_->waiting_for = ": the proxy did not answer CONNECT";
      head_ = plan_->tunnel_request;
      stage(head_, {}, {});
      write();
    } else if (plan_->tls != nullptr) {
      start_handshake();
    } else {
      write_request();
    }
  }

  void start_handshake() {
    stage_ = Stage::kHandshake;
    exchange_->waiting_for = plan_->has_answered
                                 ? ": the TLS handshake did not end"
                                 : ": the TLS handshake did not end. If that port serves plain HTTP, write "
                                   "http:// in the URL";
    expect_reply();
    start_tls(*plan_->tls, plan_->server_name);
  }

  void on_secured() {
    stage_ = Stage::kHttp;
    exchange_->waiting_for = {};
    write_request();
  }

  void write_request() {
    stage_request();
    write();
  }

  void stage_request() {
    exchange_->connected = true;
    write_head(*exchange_, *plan_, head_);
    const auto [text, borrowed] = exchange_->request->sent_parts();
    stage(head_, asio::buffer(text), asio::buffer(borrowed));
  }

  std::span<char> space() { return reader_.space(); }

  void on_received(std::size_t bytes) {
    if (exchange_ == nullptr) {
      close_idle();
      return;
    }
    const ReplyReader::State state = reader_.received(bytes);
    if (stage_ == Stage::kTunnel && reader_.has_head()) {
      on_tunnel_answered();
    } else if (state == ReplyReader::State::kDone) {
      on_replied(reader_.can_reuse() && is_written());
    } else if (state == ReplyReader::State::kTooLarge) {
      fail_for_good(FailureKind::kReply, "sent a reply larger than maxReplyBytes, which is " +
                                             std::to_string(exchange_->max_reply_bytes) +
                                             ". Raise that, or lower batchSize");
    } else if (reader_.is_tls_record() && !plan_->has_answered) {
      fail_for_good(
          FailureKind::kConnection,
          std::string(plan_->is_proxied ? "has a proxy that expects TLS, which is not supported" : kExpectsTls));
    } else if (state == ReplyReader::State::kMalformed) {
      fail(FailureKind::kConnection, "sent a reply that is not HTTP (" + reader_.problem() + ")");
    } else if (!is_paused_ && reader_.expected_bytes() > exchange_->reply_allowance) {
      is_paused_ = !owner_.admit_reply(*exchange_, reader_.expected_bytes());
    }
  }

  void on_tunnel_answered() {
    if (exchange_->reply.ok()) {
      start_handshake();
      return;
    }
    // The status is the proxy's, and must not be taken for the model's.
    const unsigned status = std::exchange(exchange_->reply, {}).status;
    exchange_->failure_is_final = status < 500 && status != 408 && status != 429;
    fail(FailureKind::kConnection, tunnel_refusal(status));
  }

  void on_replied(bool stays_open) {
    if (exchange_->reply.status != 400) {
      plan_->has_answered = true;
    } else if (const auto mistake = diagnose_400(exchange_->reply, plan_->tls != nullptr);
               mistake && !plan_->has_answered) {
      fail_for_good(FailureKind::kConnection, std::string(*mistake));
      return;
    }
    end(stays_open);
  }

  void on_broken(const ErrorCode& error) {
    const bool is_close = error == asio::error::eof;
    if (exchange_ == nullptr) {
      close_idle();
    } else if (reader_.ends_at_close() && (is_close || !exchange_->reply.ok())) {
      exchange_->reply.ended_by_close = true;
      on_replied(false);
    } else {
      exchange_->was_stale = is_reused_ && !reader_.has_begun();
      fail(FailureKind::kConnection,
           "closed the connection " + when() + (is_close ? "" : ": " + error.message()) + std::string(scheme_hint()));
    }
  }

  [[nodiscard]] std::string when() const {
    if (stage_ != Stage::kHttp) {
      return stage_ == Stage::kTunnel ? "before the proxy had answered CONNECT" : "during the TLS handshake";
    }
    return reader_.has_begun() ? "in the middle of its reply" : "without a reply";
  }

  // Many servers hang up without a word on a client that they cannot understand.
  [[nodiscard]] std::string_view scheme_hint() const {
    if (plan_->has_answered || reader_.has_begun() || stage_ == Stage::kTunnel) {
      return {};
    }
    if (stage_ == Stage::kHandshake) {
      return ". If that port serves plain HTTP, write http:// in the URL";
    }
    return plan_->tls != nullptr ? ". If it requires a client certificate, check certFile"
                                 : ". If that port expects TLS, write https:// in the URL";
  }

  void on_tls_failed(const TlsSession::Problem& problem) {
    if (exchange_ == nullptr) {
      close_idle();
    } else {
      exchange_->failure_is_final = problem.is_final;
      fail(FailureKind::kConnection, problem.message);
    }
  }

  void close_idle() {
    close();
    owner_.on_closed_while_idle(*this);
  }

  void fail_for_good(FailureKind kind, std::string message) {
    exchange_->failure_is_final = true;
    fail(kind, std::move(message));
  }

  void fail(FailureKind kind, std::string message) {
    exchange_->failure = Failure{kind, std::move(message), exchange_->reply.status};
    end(false);
  }

  void end(bool stays_open) {
    // What TLS had buffered may have completed a paused reply.
    is_paused_ = false;
    may_hide_close_ = true;
    Exchange& exchange = *release();
    if (!stays_open) {
      close();
    }
    owner_.on_ended(*this, exchange);
  }

  Owner& owner_;
  ConnectionGauges& gauges_;
  std::shared_ptr<ConnectPlan> plan_;
  Address address_;
  TimePoint expires_at_;
  Stage stage_ = Stage::kHttp;
  bool is_reused_ = false;
  bool may_hide_close_ = false;
  Exchange* exchange_ = nullptr;
  ReplyReader reader_;
  std::string head_;
};

}  // namespace sluice
