#include "number_slots.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sluice {
namespace {

// Between these there is no exponent, as in Python.
constexpr int kLeastPoint = -3;
constexpr int kGreatestPoint = 16;

// The one float whose shortest digits become its neighbour when they are read as a double first.
constexpr float kRoundedTwice = 7.038531e-26F;

void end_at(TextSlot& slot, char* at) {
  *at++ = ',';
  slot.size = static_cast<std::uint8_t>(at - slot.chars.data());
}

template <typename T>
TextSlot integer_slot(T value) {
  TextSlot slot{};
  end_at(slot, std::to_chars(slot.chars.begin(), slot.chars.end() - 1, value).ptr);
  return slot;
}

template <typename T>
TextSlot shortest_slot(T value) {
  if (!std::isfinite(value)) {
    return TextSlot::of(std::isnan(value) ? "" : value < 0 ? "-Infinity," : "Infinity,");
  }
  if (value == 0) {
    return lay_out_decimal(std::signbit(value), {}, 0);
  }
  // fmt gives the shortest digits. Where it writes no exponent, neither do we.
  TextSlot slot{};
  char* const start = slot.chars.data();
  char* end = fmt::format_to(start, FMT_COMPILE("{}"), value);
  char* const mark = std::find(start, end, 'e');
  if (mark == end) {
    end_at(slot, std::find(start, end, '.') == end ? std::copy_n(".0", 2, end) : end);
    return slot;
  }
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  char* const digits = start + (value < 0 ? 1 : 0);
  return lay_out_decimal(value < 0, {digits, std::remove(digits, mark, '.')}, exponent + 1);
}

}  // namespace

TextSlot lay_out_decimal(bool is_negative, std::string_view digits, int point) {
  TextSlot slot{};
  char* at = std::fill_n(slot.chars.data(), is_negative ? 1 : 0, '-');
  const auto put = [&](std::string_view text) { at = std::ranges::copy(text, at).out; };
  const auto count = static_cast<int>(digits.size());
  if (digits.empty()) {
    put("0.0");
  } else if (point < kLeastPoint || point > kGreatestPoint) {
    put(digits.substr(0, 1));
    put(count > 1 ? "." : "");
    put(digits.substr(1));
    put("e");
    at = std::to_chars(at, slot.chars.end() - 1, point - 1).ptr;
  } else if (point <= 0) {
    put("0.");
    at = std::fill_n(at, -point, '0');
    put(digits);
  } else if (point < count) {
    put(digits.substr(0, point));
    put(".");
    put(digits.substr(point));
  } else {
    put(digits);
    at = std::fill_n(at, point - count, '0');
    put(".0");
  }
  end_at(slot, at);
  return slot;
}

TextSlot slot_of(float value) {
  const float magnitude = std::abs(value);
  const bool needs_more_digits = (magnitude >= 0x1p24F && magnitude <= 0x1p53F) || magnitude == kRoundedTwice;
  return needs_more_digits ? shortest_slot<double>(value) : shortest_slot(value);
}

TextSlot slot_of(double value) { return shortest_slot(value); }
TextSlot slot_of(std::int64_t value) { return integer_slot(value); }
TextSlot slot_of(std::uint64_t value) { return integer_slot(value); }

}  // namespace sluice
