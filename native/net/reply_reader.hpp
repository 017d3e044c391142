#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "message.hpp"

namespace sluice {

// Parses the replies that come over one connection, one after another, skipping interim (1xx) ones.
class ReplyReader {
 public:
  enum class State : std::uint8_t { kReading, kDone, kTooLarge, kMalformed };

  ReplyReader();
  ~ReplyReader();

  // `reply` is filled as its bytes come. An error's body is cut short rather than refused.
  // The reply to a HEAD has no body, whatever length it states.
  void expect(Reply& reply, std::size_t max_body_bytes, bool is_for_head = false);

  // Where to read to, and then how much was read.
  std::span<char> space();
  State received(std::size_t bytes);

  // The peer has closed the connection. True if that completes the reply.
  bool ends_at_close();

  [[nodiscard]] bool has_begun() const;
  // The status and the headers have come.
  [[nodiscard]] bool has_head() const;
  // The size of the body if it is stated, and otherwise what it will have after the next read.
  [[nodiscard]] std::size_t expected_bytes() const;
  // What has come in place of a reply is the start of a TLS record.
  [[nodiscard]] bool is_tls_record() const;
  // After kDone: whether another request may follow.
  [[nodiscard]] bool can_reuse() const;
  // After kMalformed.
  [[nodiscard]] std::string problem() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
