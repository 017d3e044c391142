#include "text_writer.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

// The longest number, and the 8 bytes that put_digits may write beyond its end.
constexpr std::size_t kNumberRoom = 40;
constexpr std::uint64_t kEightDigits = 100'000'000;
constexpr std::uint64_t kZeros = 0x3030303030303030;

// The eight digits of `value`, one in each byte and the first in the lowest: three rounds of halving, without a branch.
std::uint64_t spread_digits(std::uint64_t value) {
  const std::uint64_t fours = (value / 10000) | ((value % 10000) << 32U);
  const std::uint64_t hundreds = ((fours * 10486) >> 20U) & 0x0000007f0000007fU;
  const std::uint64_t twos = hundreds | ((fours - (hundreds * 100)) << 16U);
  const std::uint64_t tens = ((twos * 103) >> 10U) & 0x000f000f000f000fU;
  return tens | ((twos - (tens * 10)) << 8U);
}

char* put_digits(char* at, std::uint64_t value) {
  std::uint64_t digits = spread_digits(value % kEightDigits);
  unsigned skipped = 0;
  if (value >= kEightDigits) {
    at = put_digits(at, value / kEightDigits);
  } else {
    skipped = static_cast<unsigned>(std::countr_zero(digits | (std::uint64_t{1} << 56U))) / 8;
  }
  digits = (digits | kZeros) >> (8 * skipped);
  std::memcpy(at, &digits, sizeof digits);
  return at + sizeof digits - skipped;
}

// Writing 0.125 as 125e-3 saves placing the point, which costs as much as finding the digits.
template <typename T>
char* put_shortest(char* at, T magnitude) {
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(magnitude);
  at = put_digits(at, digits);
  *at++ = 'e';
  *at = '-';
  at += exponent < 0 ? 1 : 0;
  const auto power = static_cast<unsigned>(std::abs(exponent));
  if (power >= 100) {
    return put_digits(at, power);
  }
  *at = static_cast<char>('0' + (power / 10));
  at += power >= 10 ? 1 : 0;
  *at = static_cast<char>('0' + (power % 10));
  return at + 1;
}

template <typename T>
char* put_finite(char* at, T value) {
  constexpr T kLargestWhole = 0x1p53;
  // The shortest digits of this float, 7.038531e-26, round to its neighbour when they are read as a double first.
  constexpr auto kRoundsTwice = std::bit_cast<float>(0x15ae43fdU);
  *at = '-';
  at += std::signbit(value) ? 1 : 0;
  const T magnitude = std::abs(value);
  if (magnitude <= kLargestWhole && static_cast<T>(static_cast<std::int64_t>(magnitude)) == magnitude) {
    at = put_digits(at, static_cast<std::int64_t>(magnitude));
    *at++ = '.';
    *at++ = '0';
    return at;
  }
  return magnitude == kRoundsTwice ? put_shortest(at, double{magnitude}) : put_shortest(at, magnitude);
}

}  // namespace

bool is_utf8(std::string_view text) {
  bool valid = true;
  fmt::detail::for_each_codepoint(text, [&](std::uint32_t code_point, fmt::string_view /*bytes*/) {
    valid = code_point != fmt::detail::invalid_code_point;
    return valid;
  });
  return valid;
}

template <typename T>
void TextWriter::real(T value, std::string_view missing) {
  if (std::isfinite(value)) {
    char* start = room(kNumberRoom);
    size_ += put_finite(start, value) - start;
  } else if (std::isnan(value)) {
    put(missing);
  } else {
    put(value < 0 ? "-Infinity" : "Infinity");
  }
}

void TextWriter::number(float value, std::string_view missing) { real(value, missing); }

void TextWriter::number(double value, std::string_view missing) { real(value, missing); }

void TextWriter::integer(std::uint64_t value) {
  char* start = room(kNumberRoom);
  size_ += put_digits(start, value) - start;
}

void TextWriter::integer(std::int64_t value) {
  if (value < 0) {
    put('-');
  }
  const auto bits = static_cast<std::uint64_t>(value);
  integer(value < 0 ? 0 - bits : bits);
}

void TextWriter::json_text(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  put('"');
  std::size_t written = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') {
      continue;
    }
    put(text.substr(written, i - written));
    written = i + 1;
    put('\\');
    if (byte >= ' ') {
      put(text[i]);
    } else {
      put("u00");
      put(kHex[byte / 16]);
      put(kHex[byte % 16]);
    }
  }
  put(text.substr(written));
  put('"');
}

void TextWriter::csv_text(std::string_view text) {
  // Readers drop a line that holds nothing but blanks.
  if (text.find_first_of(",\"\r\n") == std::string_view::npos &&
      text.find_first_not_of(" \t") != std::string_view::npos) {
    put(text);
    return;
  }
  put('"');
  for (const char c : text) {
    put(c);
    if (c == '"') {
      put(c);
    }
  }
  put('"');
}

std::string TextWriter::take() { return buffer_.substr(0, std::exchange(size_, 0)); }

std::string json_quoted(std::string_view text) {
  TextWriter writer;
  writer.json_text(text);
  return writer.take();
}

}  // namespace sluice
