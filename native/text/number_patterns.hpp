#pragma once

// The tables with which vector kernels write numbers.
//
// A number is scaled by the power of ten that leaves between 0.1 and 1 from it to its neighbour. Its shortest digits
// are then the nearest whole number if that is within half the gap, and else the nearest tenth. A fused multiply-add
// gives what the product lost. Whatever is out of range, or too close to call, is left to `slot_of`.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "number_slots.hpp"

namespace sluice {

// A slot's bytes as a shuffle: the place of a digit, or kLiteral and the byte itself.
constexpr unsigned char kLiteral = 0x80;
// No number reaches this far. In a pattern it holds where the digit before the shuffled ones goes.
constexpr std::size_t kSpare = TextSlot::kCapacity - 1;
// Stands for that digit. The others are stood for by their places.
constexpr char kFirstDigit = '#';

inline TextSlot as_pattern(const TextSlot& text) {
  TextSlot slot = text;
  const std::size_t first = std::min(slot.text().find(kFirstDigit), kSpare);
  for (char& c : slot.chars) {
    c = static_cast<char>(c < ' ' ? c : c | kLiteral);
  }
  slot.chars[kSpare] = static_cast<char>(first);
  slot.size |= kLiteral;
  return slot;
}

// A scaled number has one digit and kShuffled more, of which under kLeads at the start are zeros.
template <int kShuffled, int kLeads, int kScales>
struct Layouts {
  static constexpr int kDigits = kShuffled;
  static constexpr int kPerLead = kShuffled + 1;
  static constexpr int kPerScale = kLeads * kPerLead;
  static constexpr int kPerSign = kScales * kPerScale;
  static constexpr int kLastScale = kScales - 1;

  // By the sign, the scale, and the zeros at the start and at the end.
  std::array<TextSlot, 2 * kPerSign> patterns{};

  explicit Layouts(char first) {
    std::string all(1, first);
    for (int place = 0; place < kShuffled; ++place) {
      all += static_cast<char>(place);
    }
    for (int i = 0; i < 2 * kPerSign; ++i) {
      const int lead = i % kPerScale / kPerLead;
      const int count = std::max(0, kPerLead - lead - (i % kPerLead));
      const int point = kShuffled - lead - (i % kPerSign / kPerScale);
      patterns[i] = as_pattern(lay_out_decimal(i >= kPerSign, std::string_view(all).substr(lead, count), point));
    }
  }
};

using FloatLayouts = Layouts<8, 3, 16>;
using DoubleLayouts = Layouts<16, 2, 23>;

// For eight digits: by the sign, and the zeros at the start.
inline std::array<TextSlot, 16> integer_patterns() {
  std::array<TextSlot, 16> patterns{};
  const std::string places{0, 1, 2, 3, 4, 5, 6, 7, ','};
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    patterns[i] = as_pattern(TextSlot::of((i >= 8 ? "-" : "") + places.substr(i % 8)));
  }
  return patterns;
}

// The powers of ten as floats, and what those lack.
constexpr auto kFloatPowers = [] {
  std::array<std::array<float, 16>, 2> powers{};
  double power = 1;
  for (std::size_t i = 0; i < powers[0].size(); ++i, power *= 10) {
    powers[0][i] = static_cast<float>(power);
    powers[1][i] = static_cast<float>(power - powers[0][i]);
  }
  return powers;
}();

constexpr std::size_t kBlock = 64;

// `write_block` fills the slots of up to kBlock values, and gives a bit for each that must be written again.
template <typename T>
void write_in_blocks(std::span<const T> values, TextSlot* slots,
                     std::uint64_t (*write_block)(std::span<const T>, TextSlot*)) {
  for (std::size_t start = 0; start < values.size(); start += kBlock) {
    const std::span<const T> block = values.subspan(start, std::min(kBlock, values.size() - start));
    for (std::uint64_t doubts = write_block(block, slots + start); doubts != 0; doubts &= doubts - 1) {
      const std::size_t i = start + std::countr_zero(doubts);
      slots[i] = slot_of(values[i]);
    }
  }
}

}  // namespace sluice
