#pragma once

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "asio.hpp"
#include "exchange.hpp"
#include "reply_reader.hpp"
#include "request_head.hpp"

namespace sluice {

// One HTTP/1.1 connection, carrying one exchange at a time. It always has a read pending, so it sees an error reply
// while the body is still being written, and a close while it is idle. Its handlers keep it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // The exchange has a reply or a failure. The connection is still open if it can carry another.
    virtual void on_ended(Connection& connection, Exchange& exchange) = 0;
    // The server had closed this kept-alive connection, and nothing of a reply came.
    virtual void on_stale(Connection& connection, Exchange& exchange) = 0;
    virtual void on_closed_while_idle(Connection& connection) = 0;
  };

  Connection(const Executor& executor, Owner& owner, ConnectionGauges& gauges, Address address, TimePoint expires_at)
      : socket_(executor), owner_(owner), gauges_(gauges), address_(std::move(address)), expires_at_(expires_at) {
    ++gauges_.open;
  }

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] TimePoint expires_at() const { return expires_at_; }
  [[nodiscard]] const Exchange* exchange() const { return exchange_; }
  [[nodiscard]] bool is_open() const { return !closed_; }

  void connect_and_send(const Tcp::endpoint& peer, Exchange& exchange) {
    take(exchange);
    socket_.async_connect(peer, [self = shared_from_this()](const ErrorCode& error) { self->on_connected(error); });
  }

  void send(Exchange& exchange) {
    is_reused_ = true;
    take(exchange);
    write_request();
  }

  // The owner hears nothing more.
  void close() {
    if (!std::exchange(closed_, true)) {
      release();
      ErrorCode ignored;
      (void)socket_.close(ignored);
      --gauges_.open;
    }
  }

 private:
  void take(Exchange& exchange) {
    exchange_ = &exchange;
    ++gauges_.busy;
    reader_.expect(exchange.reply, exchange.max_reply_bytes);
  }

  Exchange* release() {
    gauges_.busy -= exchange_ != nullptr ? 1 : 0;
    return std::exchange(exchange_, nullptr);
  }

  void on_connected(ErrorCode error) {
    if (closed_) {
      return;
    }
    if (error) {
      fail(FailureKind::kConnection, "could not be reached: " + error.message());
      return;
    }
    (void)socket_.set_option(Tcp::no_delay(true), error);
    write_request();
    read();
  }

  void write_request() {
    exchange_->connected = true;
    writing_ = exchange_->request;
    write_head(*exchange_, head_);
    unwritten_ = {asio::buffer(head_), asio::buffer(writing_->text),
                  asio::buffer(writing_->borrowed.data(), writing_->borrowed.size())};
    write();
  }

  // Not asio::async_write, which would cut a large body into steps of 64 KiB.
  void write() {
    socket_.async_write_some(unwritten_, [self = shared_from_this()](const ErrorCode& error, std::size_t bytes) {
      self->on_written(error, bytes);
    });
  }

  // After an error the read goes on: the reply that explains it may have come already.
  void on_written(const ErrorCode& error, std::size_t bytes) {
    for (asio::const_buffer& part : unwritten_) {
      const std::size_t step = std::min(bytes, part.size());
      part += step;
      bytes -= step;
    }
    if (error || closed_ || is_written()) {
      writing_.reset();
    } else {
      write();
    }
  }

  [[nodiscard]] bool is_written() const { return asio::buffer_size(unwritten_) == 0; }

  void read() {
    const std::span<char> space = reader_.space();
    socket_.async_read_some(
        asio::buffer(space.data(), space.size()),
        [self = shared_from_this()](const ErrorCode& error, std::size_t bytes) { self->on_read(error, bytes); });
  }

  void on_read(const ErrorCode& error, std::size_t bytes) {
    if (closed_) {
      return;
    }
    if (exchange_ == nullptr) {
      close();
      owner_.on_closed_while_idle(*this);
    } else if (error) {
      on_broken(error);
    } else {
      on_parsed(reader_.received(bytes));
    }
    if (!closed_) {
      read();
    }
  }

  void on_parsed(ReplyReader::State state) {
    if (state == ReplyReader::State::kDone) {
      end(reader_.can_reuse() && is_written());
    } else if (state == ReplyReader::State::kTooLarge) {
      exchange_->failure_is_final = true;
      fail(FailureKind::kReply, "sent a reply larger than maxReplyBytes, which is " +
                                    std::to_string(exchange_->max_reply_bytes) + ". Raise that, or lower batchSize");
    } else if (state == ReplyReader::State::kMalformed) {
      fail(FailureKind::kConnection, "sent a reply that is not HTTP (" + reader_.problem() + ")");
    }
  }

  void on_broken(const ErrorCode& error) {
    const bool is_close = error == asio::error::eof;
    if (is_reused_ && !reader_.has_begun()) {
      Exchange& exchange = *release();
      close();
      owner_.on_stale(*this, exchange);
    } else if (reader_.ends_at_close() && (is_close || !exchange_->reply.ok())) {
      end(false);
    } else {
      fail(FailureKind::kConnection, std::string("closed the connection ") +
                                         (reader_.has_begun() ? "in the middle of its reply" : "without a reply") +
                                         (is_close ? "" : ": " + error.message()));
    }
  }

  void fail(FailureKind kind, std::string message) {
    exchange_->failure = Failure{kind, std::move(message), exchange_->reply.status};
    end(false);
  }

  void end(bool stays_open) {
    Exchange& exchange = *release();
    if (!stays_open) {
      close();
    }
    owner_.on_ended(*this, exchange);
  }

  Socket socket_;
  Owner& owner_;
  ConnectionGauges& gauges_;
  Address address_;
  TimePoint expires_at_;
  bool closed_ = false;
  bool is_reused_ = false;
  Exchange* exchange_ = nullptr;
  ReplyReader reader_;
  std::string head_;
  // Keeps the body alive while a write is pending, whatever becomes of the exchange.
  std::shared_ptr<const Request> writing_;
  std::array<asio::const_buffer, 3> unwritten_;
};

}  // namespace sluice
