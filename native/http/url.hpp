#pragma once

// URLs that come from rows and from replies, and so may be anything.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct Url {
  bool is_secure = false;
  // In lower case, and an address in its one spelling, without brackets.
  std::string host;
  std::uint16_t port = 0;
  // The path and the query, percent-encoded.
  std::string target;

  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string origin() const { return (is_secure ? "https://" : "http://") + authority(); }
};

// Nothing unless it is HTTP or HTTPS with a plain host. What parsers disagree on is refused: a user name, a backslash,
// an escape, and an address such as 0x7f.1 or 2130706433.
std::optional<Url> parse_url(std::string_view text);

// The same for a link, which may be relative.
std::optional<Url> resolve_url(const Url& base, std::string_view link);

// A path's segments without "." and "..", and without those that ".." takes back.
std::vector<std::string_view> with_dots_resolved(std::span<const std::string_view> segments);

// For the members of a query or of a form. Names and values are percent-encoded.
std::optional<std::string_view> member_of(std::string_view members, std::string_view name);
std::string with_member(std::string_view members, std::string_view name, std::string_view value);

}  // namespace sluice
