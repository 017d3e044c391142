#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "credentials.hpp"
#include "failure.hpp"
#include "message.hpp"

namespace sluice {

// One address behind one of a service's URLs.
struct Address {
  // From here on, `url` is the number of a host that a row or a reply has named.
  static constexpr std::size_t kFirstHost = std::size_t{1} << 32U;

  std::size_t url = 0;
  std::string ip;

  auto operator<=>(const Address&) const = default;
};

// One attempt, as the network sees it. The sender keeps it, and what it points to, until it ends or is aborted.
struct Exchange {
  const Address* address = nullptr;
  // Null unless a row or a reply has named it.
  const wire::UrlT* host = nullptr;
  std::string_view authority;
  // The URL's own path and query.
  std::string_view url_target;
  // Where a redirect has led, in place of that and the request's own target. Empty otherwise.
  std::string moved_target;
  const Request* request = nullptr;
  std::size_t max_reply_bytes = 0;
  // A reply is read this far without asking.
  std::size_t reply_allowance = std::numeric_limits<std::size_t>::max();
  // Null if the stream has no headers of its own.
  Credentials* credentials = nullptr;
  // Where the request is signed, these are sent in place of append_headers().
  std::string signed_headers;
  std::optional<WallTime> signed_at;
  bool needs_new_connection = false;
  // By this the sender knows it when it has ended.
  std::size_t tag = 0;

  bool connected = false;
  // The sender hears of that a moment later.
  bool has_ended = false;
  // What it waits for while not connected, to end the message of a timeout.
  std::string_view waiting_for;
  std::uint64_t credentials_version = 0;
  Reply reply;
  // Why there is no reply. Its message completes a sentence that begins with the URL.
  std::optional<Failure> failure;
  // Another attempt would fail in the same way.
  bool failure_is_final = false;
  // The server had closed this kept-alive connection, and nothing of a reply came.
  bool was_stale = false;

  void append_target(std::string& out) const {
    moved_target.empty() ? request->target.append_to(out, url_target) : void(out.append(moved_target));
  }

  // All but Host, Content-Length and the proxy's. Notes which credentials they hold, and gives the `key` among those.
  // A host that is not the scorer's own gets only those that hold no credential.
  void append_headers(std::string& out, AwsKey* key = nullptr);
};

}  // namespace sluice
