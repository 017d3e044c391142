#include "number_text.hpp"

#include <algorithm>
#include <array>

namespace sluice {

std::string without_exponent(std::string_view number) {
  // Beyond any double's.
  constexpr int kMostPlaces = 400;
  const std::size_t mark = std::min({number.find('e'), number.find('E'), number.size()});
  const std::string_view written = number.substr(std::min(mark + 1, number.size()));
  const std::optional<int> exponent = parse_as<int>(written.substr(written.starts_with('+') ? 1 : 0));
  if (!exponent || *exponent > kMostPlaces || *exponent < -kMostPlaces) {
    return std::string(number);
  }
  const std::size_t sign = number.starts_with('-') ? 1 : 0;
  // Zeros on both sides leave room for the point to move.
  const std::string zeros(static_cast<std::size_t>(std::abs(*exponent)) + 1, '0');
  std::string digits = zeros + std::string(number.substr(sign, mark - sign));
  std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1).append(zeros);
  point += static_cast<std::size_t>(*exponent);
  digits.insert(point, ".").erase(std::max(digits.find_last_not_of('0'), point + 1) + 1);
  return digits.replace(0, std::min(digits.find_first_not_of('0'), point - 1), number.substr(0, sign));
}

bool spells(std::string_view digits, double value) {
  std::array<char, 320> exact{};
  char* end = std::to_chars(exact.data(), exact.data() + exact.size(), value, std::chars_format::fixed, 0).ptr;
  return digits == std::string_view(exact.data(), end);
}

}  // namespace sluice
