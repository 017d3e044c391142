#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "number_text.hpp"

namespace sluice {

// A finite number as its digits and an exponent, such as "-15e-1". Nothing if it has too many digits for the type,
// before the point or after it.
inline std::optional<std::string> as_decimal(std::string_view number, int precision, int scale) {
  const std::string_view mantissa = number.substr(0, number.find_first_of("eE"));
  const std::size_t first = mantissa.find_first_of("123456789");
  if (first == std::string_view::npos) {
    return "0";
  }
  std::string_view power = number.substr(std::min(mantissa.size() + 1, number.size()));
  power.remove_prefix(power.starts_with('+') ? 1 : 0);
  const std::optional<std::int32_t> exponent = power.empty() ? 0 : parse_as<std::int32_t>(power);
  const std::size_t last = mantissa.find_last_of("123456789");
  const std::size_t point = std::min(mantissa.find('.'), mantissa.size());
  const auto power_at = [&](std::size_t at) {
    return static_cast<std::int64_t>(point - at) - (at < point ? 1 : 0) + exponent.value_or(0);
  };
  if (!exponent || power_at(first) >= precision - scale || power_at(last) < -scale) {
    return std::nullopt;
  }
  std::string digits(mantissa.substr(first, last + 1 - first));
  std::erase(digits, '.');
  return (number.starts_with('-') ? "-" : "") + digits + 'e' + std::to_string(power_at(last));
}

}  // namespace sluice
