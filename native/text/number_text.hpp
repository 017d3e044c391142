#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "exact.hpp"

namespace sluice {

// Nothing unless all of `text` is a T.
template <typename T>
std::optional<T> parse_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

inline bool is_integer_text(std::string_view text) {
  return text.find_first_not_of("-0123456789") == std::string_view::npos;
}

// A number of JSON with no exponent, which many readers of URLs, forms and tables do not know.
std::string without_exponent(std::string_view number);

// Whether `digits` are exactly the whole number `value`.
bool spells(std::string_view digits, double value);

// convert_exactly for a number that is written out.
template <typename To>
std::optional<To> convert_text(std::string_view text) {
  const std::optional<double> value = parse_as<double>(text);
  if (!value) {
    return std::nullopt;
  }
  if constexpr (std::is_integral_v<To>) {
    // Beyond 2^53 the double may already be another number.
    return std::abs(*value) < 0x1p53 ? convert_exactly<To>(*value) : parse_as<To>(text);
  } else {
    const std::optional<To> converted = convert_exactly<To>(*value);
    const bool may_round = std::abs(*value) < 0x1p24 || !is_integer_text(text);
    return may_round || (converted && spells(text, *converted)) ? converted : std::nullopt;
  }
}

}  // namespace sluice
