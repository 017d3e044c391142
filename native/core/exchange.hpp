#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "failure.hpp"
#include "message.hpp"

namespace sluice {

// One address behind one of a service's URLs.
struct Address {
  std::size_t url = 0;
  std::string ip;

  auto operator<=>(const Address&) const = default;
};

// One attempt, as the network sees it. The sender keeps it, and what it points to, until it ends or is aborted.
struct Exchange {
  const Address* address = nullptr;
  std::string_view authority;
  std::string_view target;
  std::shared_ptr<const Request> request;
  std::size_t max_reply_bytes = 0;

  bool connected = false;
  Reply reply;
  // Why there is no reply. Its message completes a sentence that begins with the URL.
  std::optional<Failure> failure;
  // Another attempt would fail in the same way.
  bool failure_is_final = false;
};

}  // namespace sluice
