#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

// The part of an HTTP request that a protocol decides.
struct Request {
  std::string method;
  // Lines of the form "Name: value\r\n", without Host and Content-Length.
  std::string headers;
  // The body is `text` and then `borrowed`, which points into the batch's own columns.
  std::string text;
  std::span<const std::byte> borrowed;

  [[nodiscard]] std::size_t body_size() const { return text.size() + borrowed.size(); }
};

struct Reply {
  unsigned status = 0;
  // Lines of the form "name:value\n".
  std::string headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }

  // Empty if absent. Letter case is ignored.
  [[nodiscard]] std::string_view header(std::string_view name) const;
};

}  // namespace sluice
