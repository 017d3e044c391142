#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

struct Header {
  std::string_view name;
  std::string_view value;
};

// A list of HTTP headers, held in one allocation and in the form that is sent. Names compare in any letter case.
class Headers {
 public:
  Headers() = default;
  Headers(std::initializer_list<Header> headers);

  // From lines of the form "name: value".
  static Headers parse(std::string_view lines);

  // Throws std::invalid_argument for a line break, which would start another header.
  void add(Header header);
  // For one that a parser has read, and which so has none.
  void add_parsed(Header header);
  void reserve(std::size_t bytes) { lines_.reserve(bytes); }
  void clear() { lines_.clear(); }

  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (std::string_view rest = lines_; !rest.empty();) {
      visit(take_line(rest));
    }
  }

  // Each is "name: value\r\n".
  [[nodiscard]] const std::string& lines() const { return lines_; }

  bool operator==(const Headers&) const = default;

 private:
  static Header take_line(std::string_view& rest);

  std::string lines_;
};

}  // namespace sluice
