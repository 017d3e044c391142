#pragma once

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "asio.hpp"
#include "tls.hpp"

namespace sluice {

// A socket's bytes in both directions, as they are or, from start_tls() on, through TLS. Once connected it has a
// read pending, unless it is paused. `Reader` derives from it and from enable_shared_from_this, is kept alive by the
// handlers, and has:
//
//   on_connected(error), on_secured(): each step has ended
//   space(), on_received(bytes): where bytes should go, and how many did
//   exchange(): null unless it waits for bytes
//   on_broken(error), on_tls_failed(problem): it must close()
template <typename Reader>
class Channel {
 public:
  [[nodiscard]] bool is_open() const { return !closed_; }

  void resume() {
    if (std::exchange(is_paused_, false)) {
      read();
    }
  }

 private:
  friend Reader;

  // The kernel takes one buffer for less than it costs to copy this much.
  static constexpr std::size_t kSmallBodyBytes = 2048;

  explicit Channel(const Executor& executor) : socket_(executor) {}

  void connect(const Tcp::endpoint& peer) {
    socket_.async_connect(peer, [self = reader().shared_from_this()](const ErrorCode& error) {
      static_cast<Channel&>(*self).on_connect(error);
    });
  }

  void start_tls(const TlsContext& context, const std::string& host) {
    tls_ = std::make_unique<TlsSession>(context, host);
    is_handshaking_ = true;
    advance_tls();
  }

  // `head` and the rest stay as they are until they are written or the socket is closed.
  void stage(std::string& head, asio::const_buffer text, asio::const_buffer borrowed) {
    unwritten_ = {asio::const_buffer(), text, borrowed};
    const bool is_small = text.size() + borrowed.size() <= kSmallBodyBytes;
    if (tls_ || is_small) {
      fill_record(head);
    }
    unwritten_[0] = asio::buffer(head);
    is_sending_ = true;
    if (tls_) {
      encrypt();
    }
  }

  void write() {
    if (tls_) {
      write_tls();
    } else {
      // Most requests fit the socket's buffer, and then need no handler.
      ErrorCode error;
      const std::size_t bytes = asio::buffer_size(unwritten_) == unwritten_[0].size()
                                    ? socket_.write_some(unwritten_[0], error)
                                    : socket_.write_some(unwritten_, error);
      on_plain_written(error == asio::error::would_block ? ErrorCode() : error, bytes);
    }
  }

  [[nodiscard]] bool is_written() const {
    return asio::buffer_size(unwritten_) == 0 && (!tls_ || tls_->output().empty());
  }

  void close_socket() {
    closed_ = true;
    if (tls_ && !is_writing_ && !is_sending_) {
      tls_->send_close_notify();
      const std::span<const char> last = tls_->output();
      (void)::send(socket_.native_handle(), last.data(), last.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    ErrorCode ignored;
    (void)socket_.close(ignored);
  }

  // The kernel signals the last bytes and a close that came with them only once, and the read takes just the bytes.
  void look_for_close() {
    std::array<char, 1> byte{};
    ErrorCode error;
    socket_.receive(asio::buffer(byte), Socket::message_peek, error);
    if (error && error != asio::error::would_block) {
      reader().on_broken(error);
    }
  }

  Reader& reader() { return static_cast<Reader&>(*this); }

  void on_connect(const ErrorCode& error) {
    if (closed_) {
      return;
    }
    ErrorCode ignored;
    (void)socket_.set_option(Tcp::no_delay(true), ignored);
    (void)socket_.non_blocking(true, ignored);
    keep_alive();
    reader().on_connected(error);
    read();
  }

  // A NAT forgets a connection that is silent for a few minutes, and the system's own first probe comes after hours.
  void keep_alive() {
    constexpr int kProbeSeconds = 30;
    ErrorCode ignored;
    (void)socket_.set_option(Socket::keep_alive(true), ignored);
    for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL}) {
      (void)::setsockopt(socket_.native_handle(), IPPROTO_TCP, option, &kProbeSeconds, sizeof kProbeSeconds);
    }
  }

  // A server that writes a reply in parts, as Python's http.server does, may hold each back until the one before is
  // acknowledged. The kernel would put that off for 40 ms.
  void acknowledge() {
    constexpr int kOn = 1;
    (void)::setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &kOn, sizeof kOn);
  }

  // Not asio::async_write, which would cut a large body into steps of 64 KiB.
  void write_plain() {
    is_writing_ = true;
    socket_.async_write_some(unwritten_,
                             [self = reader().shared_from_this()](const ErrorCode& error, std::size_t bytes) {
                               static_cast<Channel&>(*self).on_plain_written(error, bytes);
                             });
  }

  // After an error the read goes on: the reply that explains it may have come already.
  void on_plain_written(const ErrorCode& error, std::size_t bytes) {
    is_writing_ = false;
    for (asio::const_buffer& part : unwritten_) {
      const std::size_t step = std::min(bytes, part.size());
      part += step;
      bytes -= step;
    }
    if (error || closed_ || asio::buffer_size(unwritten_) == 0) {
      is_sending_ = false;
      write_tls();
    } else {
      write_plain();
    }
  }

  // A record costs more than copying the start of the body does.
  void fill_record(std::string& head) {
    for (asio::const_buffer& part : unwritten_) {
      const std::size_t room = TlsSession::kRecordBytes - std::min(head.size(), TlsSession::kRecordBytes);
      if (const std::size_t step = std::min(room, part.size()); step > 0) {
        head.append(static_cast<const char*>(part.data()), step);
        part += step;
      }
    }
  }

  void encrypt() {
    for (asio::const_buffer& part : unwritten_) {
      part += tls_->encrypt({static_cast<const char*>(part.data()), is_sending_ ? part.size() : 0});
      if (part.size() > 0) {
        break;
      }
    }
  }

  void write_tls() {
    if (!tls_ || is_writing_ || closed_) {
      return;
    }
    encrypt();
    const std::span<const char> output = tls_->output();
    if (output.empty()) {
      return;
    }
    // Most requests fit the socket's buffer, and then need no handler.
    if (asio::buffer_size(unwritten_) == 0) {
      ErrorCode error;
      const std::size_t written = socket_.write_some(asio::buffer(output.data(), output.size()), error);
      if (error != asio::error::would_block) {
        on_tls_written(error, written);
        return;
      }
    }
    is_writing_ = true;
    socket_.async_write_some(asio::buffer(output.data(), output.size()),
                             [self = reader().shared_from_this()](const ErrorCode& late, std::size_t bytes) {
                               static_cast<Channel&>(*self).on_tls_written(late, bytes);
                             });
  }

  void on_tls_written(const ErrorCode& error, std::size_t bytes) {
    is_writing_ = false;
    tls_->sent(bytes);
    if (error || closed_ || is_written()) {
      is_sending_ = false;
    } else {
      write_tls();
    }
  }

  void read() {
    if (closed_ || is_paused_) {
      return;
    }
    const std::span<char> space = tls_ ? tls_->space() : reader().space();
    auto on_done = [self = reader().shared_from_this()](const ErrorCode& error, std::size_t bytes) {
      static_cast<Channel&>(*self).on_read(error, bytes);
    };
    socket_.async_read_some(asio::buffer(space.data(), space.size()),
                            asio::bind_allocator(read_memory_.allocator(), std::move(on_done)));
  }

  void on_read(const ErrorCode& error, std::size_t bytes) {
    if (closed_) {
      return;
    }
    if (error) {
      reader().on_broken(error);
    } else if (tls_) {
      tls_->received(bytes);
      advance_tls();
    } else {
      reader().on_received(bytes);
    }
    if (!closed_ && reader().exchange() != nullptr) {
      acknowledge();
      look_for_close();
    }
    read();
  }

  void advance_tls() {
    using State = TlsSession::State;
    State state = is_handshaking_ ? tls_->handshake() : State::kReady;
    if (state == State::kReady && std::exchange(is_handshaking_, false)) {
      reader().on_secured();
    }
    while (state == State::kReady && !closed_) {
      std::size_t bytes = 0;
      state = tls_->decrypt(reader().space(), bytes);
      if (state == State::kReady) {
        reader().on_received(bytes);
      }
    }
    // After a failure this is the alert that tells the server why.
    write_tls();
    if (state == State::kClosed) {
      reader().on_broken(asio::error::eof);
    } else if (state == State::kFailed) {
      reader().on_tls_failed(tls_->problem());
    }
  }

  Socket socket_;
  HandlerMemory read_memory_;
  std::unique_ptr<TlsSession> tls_;
  std::array<asio::const_buffer, 3> unwritten_;
  bool closed_ = false;
  // Set while bytes are being received, so that no read is pending.
  bool is_paused_ = false;
  bool is_handshaking_ = false;
  // From send() until all is written, and while the socket has a write pending.
  bool is_sending_ = false;
  bool is_writing_ = false;
};

}  // namespace sluice
