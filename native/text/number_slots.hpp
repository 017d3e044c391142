#pragma once

// How a number is spelled, one at a time. Each slot ends in a comma.

#include <cstdint>
#include <string_view>

#include "text_slot.hpp"

namespace sluice {

// The fewest digits that read back unchanged, a float also by way of a double, but all of a whole number's up to 2^53.
// There is always a point or an exponent, so that no reader takes it for an integer. Empty for NaN.
TextSlot slot_of(float value);
TextSlot slot_of(double value);

TextSlot slot_of(std::int64_t value);
TextSlot slot_of(std::uint64_t value);

// 0.`digits` times 10^`point`, or zero without digits. They have no zero at either end, and are only copied.
TextSlot lay_out_decimal(bool is_negative, std::string_view digits, int point);

}  // namespace sluice
