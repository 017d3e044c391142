#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sluice {

// A short piece of text, such as a value and its comma, that one fixed-size copy moves.
struct alignas(32) TextSlot {
  static constexpr std::size_t kCapacity = 31;

  std::array<char, kCapacity> chars;
  // 0 where the piece has to be written in another way.
  std::uint8_t size;

  // Empty if `text` does not fit.
  static TextSlot of(std::string_view text) {
    TextSlot slot{};
    slot.size = static_cast<std::uint8_t>(text.size() <= kCapacity ? text.copy(slot.chars.data(), kCapacity) : 0);
    return slot;
  }

  [[nodiscard]] std::string_view text() const { return {chars.data(), size}; }
};

}  // namespace sluice
