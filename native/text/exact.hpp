#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

namespace sluice {

// The one rule for changing a number's type: a fraction may be rounded, but a whole number must stay itself and a
// finite one finite. Nothing where `value` cannot be had as a To.
template <typename To, typename From>
std::optional<To> convert_exactly(From value) {
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return std::in_range<To>(value) ? std::optional(static_cast<To>(value)) : std::nullopt;
  } else if constexpr (std::is_integral_v<To>) {
    // The bounds are 0 or powers of two, which every floating-point type holds exactly.
    const From beyond = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    const bool fits = value >= static_cast<From>(std::numeric_limits<To>::min()) && value < beyond;
    return fits && std::trunc(value) == value ? std::optional(static_cast<To>(value)) : std::nullopt;
  } else if constexpr (std::is_integral_v<From>) {
    const To converted = static_cast<To>(value);
    return convert_exactly<From>(converted) == value ? std::optional(converted) : std::nullopt;
  } else {
    const To converted = static_cast<To>(value);
    return std::isinf(converted) && !std::isinf(value) ? std::nullopt : std::optional(converted);
  }
}

}  // namespace sluice
