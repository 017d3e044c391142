#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "wire.hpp"

struct ssl_ctx_st;

namespace sluice {

// Whom a service's connections trust, and who they say they are. The first one made initializes OpenSSL.
class TlsContext {
 public:
  // Throws StreamError for a certificate or a key that cannot be used.
  explicit TlsContext(const wire::TlsT& config);

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
};

// The client's end of one TLS connection, without the socket. Its buffers hold many records, so that a large body takes
// few system calls.
class TlsSession {
 public:
  enum class State : std::uint8_t { kReady, kNeedsInput, kClosed, kFailed };

  struct Problem {
    // Completes a sentence that begins with the URL.
    std::string message;
    // A certificate or a setting is wrong, so another attempt would fail too.
    bool is_final = false;
  };

  // The most that a record holds.
  static constexpr std::size_t kRecordBytes = std::size_t{16} * 1024;

  // The server's certificate must be for `host`, a name or an address.
  TlsSession(const TlsContext& context, const std::string& host);
  ~TlsSession();

  // Where to read to, once a step has needed input, and then how much was read.
  std::span<char> space();
  void received(std::size_t bytes);

  // What to write, which stays in place while more is added, and then how much was written.
  [[nodiscard]] std::span<const char> output() const;
  void sent(std::size_t bytes);

  State handshake();
  // Encrypts as much as the output has room for, and says how much that was.
  std::size_t encrypt(std::span<const char> plain);
  // After kReady, `bytes` says how much of `plain` was filled.
  State decrypt(std::span<char> plain, std::size_t& bytes);
  // Adds the alert that announces a close, if the session is sound.
  void send_close_notify();

  // After kFailed.
  [[nodiscard]] const Problem& problem() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
