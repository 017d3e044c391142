#include "headers.hpp"

#include <strings.h>

#include <algorithm>
#include <stdexcept>

namespace sluice {

Headers::Headers(std::initializer_list<Header> headers) {
  for (const Header& header : headers) {
    add(header);
  }
}

Headers Headers::parse(std::string_view lines) {
  Headers headers;
  while (!lines.empty()) {
    headers.add(take_line(lines));
  }
  return headers;
}

Header Headers::take_line(std::string_view& rest) {
  std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  const std::string_view name = line.substr(0, line.find(':'));
  line.remove_prefix(std::min(name.size() + 1, line.size()));
  return {name, line.substr(line.starts_with(' ') ? 1 : 0)};
}

void Headers::add(Header header) {
  const auto has_break = [](std::string_view text) {
    return std::ranges::any_of(text, [](char c) { return c == '\r' || c == '\n'; });
  };
  if (has_break(header.name) || has_break(header.value)) {
    throw std::invalid_argument("a header holds a line break");
  }
  add_parsed(header);
}

void Headers::add_parsed(Header header) {
  const std::size_t start = lines_.size();
  lines_.resize(start + header.name.size() + header.value.size() + 4);
  char* at = &lines_[start];
  for (const std::string_view part : {header.name, std::string_view(": "), header.value, std::string_view("\r\n")}) {
    at = std::ranges::copy(part, at).out;
  }
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (std::string_view rest = lines_; rest.size() > name.size(); rest.remove_prefix(rest.find('\n') + 1)) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both hold name.size() bytes
    if (rest[name.size()] == ':' && strncasecmp(rest.data(), name.data(), name.size()) == 0) {
      return take_line(rest).value;
    }
  }
  return std::nullopt;
}

}  // namespace sluice
