#include "number_text.hpp"

#include <array>

namespace sluice {

bool spells(std::string_view digits, double value) {
  std::array<char, 320> exact{};
  char* end = std::to_chars(exact.data(), exact.data() + exact.size(), value, std::chars_format::fixed, 0).ptr;
  return digits == std::string_view(exact.data(), end);
}

}  // namespace sluice
