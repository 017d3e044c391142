#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "fraction_text.hpp"
#include "number_text.hpp"

namespace sluice {

// Nothing for text that the general reader takes but JSON does not, such as "01", ".5", "1." or "inf".
inline std::optional<float> read_json_number(std::string_view text) {
  const std::string_view body = text.substr(text.starts_with('-') ? 1 : 0);
  const auto is_digit = [&](std::size_t at) { return at < body.size() && body[at] >= '0' && body[at] <= '9'; };
  const std::size_t point = body.find('.');
  const bool is_json =
      is_digit(0) && (body[0] != '0' || !is_digit(1)) && (point == std::string_view::npos || is_digit(point + 1));
  return is_json ? convert_text<float>(text) : std::nullopt;
}

inline std::optional<float> read_float_item(std::string_view item) {
  item.remove_prefix(item.starts_with(' ') ? 1 : 0);
  const std::optional<float> fraction = read_fraction(item);
  return fraction ? fraction : read_json_number(item);
}

// False unless `items` is one or more numbers that floats can hold, between commas.
inline bool read_float_items(std::string_view items, std::vector<float>& floats) {
  for (std::size_t start = 0, end = 0; start <= items.size(); start = end + 1) {
    end = std::min(items.find(',', start), items.size());
    const std::optional<float> value = read_float_item(items.substr(start, end - start));
    if (!value) {
      return false;
    }
    floats.push_back(*value);
  }
  return true;
}

}  // namespace sluice
