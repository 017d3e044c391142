#include "text_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

// The longest number, and the 8 bytes that put_digits may write beyond its end.
constexpr std::size_t kNumberRoom = 40;
constexpr std::uint64_t kEightDigits = 100'000'000;
constexpr std::uint64_t kZeros = 0x3030303030303030;

constexpr auto kNeedsEscape = [] {
  std::array<std::uint8_t, 256> table{};
  std::fill_n(table.begin(), ' ', 1);
  table['"'] = table['\\'] = 1;
  return table;
}();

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
char* put_exponent(char* at, int exponent) {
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
char* put_dragonbox(char* at, T magnitude) {
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(magnitude);
  return put_exponent(put_digits(at, digits), exponent);
}

// For the floats of one binary exponent: the power of ten that leaves between 0.1 and 1 from each to the next.
struct Scale {
  double factor;
  // A little under half that gap. The margin exceeds the rounding of `factor`, and of a reader that goes by a double.
  double reach;
  int exponent;
};

constexpr auto kScales = [] {
  std::array<Scale, 256> scales{};
  long double gap = 0x1p-150L;
  long double factor = 1e45L;
  int exponent = -45;
  for (Scale& scale : scales) {
    if (gap * factor >= 1) {
      factor /= 10;
      ++exponent;
    }
    scale = {static_cast<double>(factor), static_cast<double>((gap * factor / 2) - 0x1p-26L), exponent};
    gap *= 2;
  }
  return scales;
}();

char* put_shortest(char* at, double magnitude) { return put_dragonbox(at, magnitude); }

// A double has the bits to do for a float what Dragonbox does, without its branches, which the data makes random.
char* put_shortest(char* at, float magnitude) {
  const auto bits = std::bit_cast<std::uint32_t>(magnitude);
  // Subnormals have fewer digits, and a power of two is nearer to one neighbour.
  if (bits >> 23U == 0 || bits << 9U == 0) [[unlikely]] {
    return put_dragonbox(at, magnitude);
  }
  const Scale& scale = kScales[bits >> 23U];
  const double scaled = magnitude * scale.factor;
  const auto whole = static_cast<std::int64_t>(scaled + scale.reach);
  const auto tenths = static_cast<std::int64_t>((scaled * 20) + 1) >> 1;
  const std::int64_t whole_will_do = static_cast<double>(whole) > scaled - scale.reach ? 1 : 0;
  // Seven to nine digits, of which the ninth can only be a 1.
  const auto digits = static_cast<std::uint64_t>(tenths + (whole_will_do * ((whole * 10) - tenths)));
  const std::uint64_t nine = digits >= kEightDigits ? 1 : 0;
  const std::uint64_t eight = spread_digits(digits - (nine * kEightDigits));
  const std::uint64_t skipped = digits < kEightDigits / 10 ? 1 : 0;
  const int zeros = std::countl_zero(eight) / 8;
  const std::uint64_t text = (eight | kZeros) >> (8 * skipped);
  *at = '1';
  std::memcpy(at + nine, &text, sizeof text);
  return put_exponent(at + nine + sizeof text - skipped - zeros, scale.exponent - 1 + zeros);
}

template <typename T>
char* put_finite(char* at, T value) {
  constexpr T kLargestWhole = 0x1p53;
  *at = '-';
  at += std::signbit(value) ? 1 : 0;
  const T magnitude = std::abs(value);
  if (magnitude <= kLargestWhole && static_cast<T>(static_cast<std::int64_t>(magnitude)) == magnitude) {
    at = put_digits(at, static_cast<std::int64_t>(magnitude));
    *at++ = '.';
    *at++ = '0';
    return at;
  }
  return put_shortest(at, magnitude);
}

template <typename T>
char* put_numbers(char* at, std::span<const T> values, std::string_view missing) {
  for (const T value : values) {
    if (std::isfinite(value)) [[likely]] {
      at = put_finite(at, value);
    } else {
      const std::string_view infinity = value < 0 ? "-Infinity" : "Infinity";
      at = std::ranges::copy(std::isnan(value) ? missing : infinity, at).out;
    }
    *at++ = ',';
  }
  return at;
}

}  // namespace

template <std::floating_point T>
[[gnu::flatten]] void TextWriter::numbers(std::span<const T> values, std::string_view missing) {
  // Room for the longest spelling of a whole tensor would be many times its text.
  constexpr std::size_t kStep = 512;
  for (std::size_t done = 0; done < values.size(); done += kStep) {
    const std::span<const T> part = values.subspan(done, std::min(kStep, values.size() - done));
    char* const start = room(part.size() * (kNumberRoom + missing.size()));
    size_ += put_numbers(start, part, missing) - start;
  }
}

template void TextWriter::numbers(std::span<const float> values, std::string_view missing);
template void TextWriter::numbers(std::span<const double> values, std::string_view missing);

void TextWriter::number(float value, std::string_view missing) {
  numbers<float>({&value, 1}, missing);
  --size_;
}

void TextWriter::number(double value, std::string_view missing) {
  numbers<double>({&value, 1}, missing);
  --size_;
}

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
  char* const start = room(text.size() + 2);
  char* at = start;
  *at++ = '"';
  unsigned escapes = 0;
  for (const char c : text) {
    *at++ = c;
    escapes |= kNeedsEscape[static_cast<unsigned char>(c)];
  }
  *at++ = '"';
  if (escapes == 0) [[likely]] {
    size_ += at - start;
  } else {
    escaped_json_text(text);
  }
}

void TextWriter::escaped_json_text(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  put('"');
  std::size_t written = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (kNeedsEscape[byte] == 0) {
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
