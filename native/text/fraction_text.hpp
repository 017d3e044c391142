#pragma once

// A short way to read the numbers that fill most replies: probabilities and embeddings.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace sluice {

// Eight characters as digits, the first in the lowest byte.
class EightDigits {
 public:
  explicit EightDigits(const char* text) {
    std::memcpy(&bytes_, text, sizeof bytes_);
    bytes_ ^= 0x3030303030303030U;
  }

  [[nodiscard]] bool are_digits() const {
    return ((bytes_ | (bytes_ + 0x7676767676767676U)) & 0x8080808080808080U) == 0;
  }

  // From "1.234567" to "01234567".
  void drop_point() { bytes_ = (bytes_ & ~std::uint64_t{0xffff}) | ((bytes_ & 0xffU) << 8U); }

  // Drops up to all eight, and fills up with zeros.
  void drop_first(std::size_t count) { bytes_ = (bytes_ >> (4 * count)) >> (4 * count); }

  [[nodiscard]] std::uint64_t value() const {
    const std::uint64_t twos = ((bytes_ * 2561) >> 8U) & 0x00ff00ff00ff00ffU;
    const std::uint64_t fours = ((twos * 6553601) >> 16U) & 0x0000ffff0000ffffU;
    return (fours * 42949672960001) >> 32U;
  }

 private:
  std::uint64_t bytes_ = 0;
};

// The float nearest to a digit, a point and 6 to 22 more digits, with or without a minus. Nothing for any other text,
// and where the first 14 decimals do not settle it. Inlined, since the optional's way back through memory stalls.
[[gnu::always_inline]] inline std::optional<float> read_fraction(std::string_view text) {
  const auto minus = static_cast<std::uint32_t>(text.starts_with('-'));
  text.remove_prefix(minus);
  if (text.size() < 8 || text.size() > 24 || text[1] != '.') {
    return std::nullopt;
  }
  const std::size_t read = std::min<std::size_t>(text.size(), 16);
  EightDigits high(&text.front());
  EightDigits low(text.data() + read - 8);
  high.drop_point();
  low.drop_first(16 - read);
  const auto digits = static_cast<double>(static_cast<std::int64_t>((high.value() * 100'000'000) + low.value()));
  // The true value lies between these two, whatever the products' rounding and the decimals left out.
  const auto below = static_cast<float>(digits * 0.999999999999999e-14);
  const auto above = static_cast<float>((digits + 1) * 1.000000000000001e-14);
  const bool is_plain = high.are_digits() && low.are_digits() &&
                        (read == text.size() || EightDigits(text.data() + text.size() - 8).are_digits());
  // By its bit, since a branch on the sign is a guess.
  const auto value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(below) | (minus << 31U));
  return is_plain && below == above ? std::optional(value) : std::nullopt;
}

}  // namespace sluice
