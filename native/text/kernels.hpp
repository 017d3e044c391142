#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "text_slot.hpp"

namespace sluice {

// The loops that turn many values into text and back. Each instruction set gives the same bytes as the scalar ones.
struct Kernels {
  std::string_view name;

  // A slot for each value, as `slot_of` makes it.
  void (*write_floats)(std::span<const float> values, TextSlot* slots);
  void (*write_doubles)(std::span<const double> values, TextSlot* slots);
  void (*write_integers)(std::span<const std::int64_t> values, TextSlot* slots);

  // The place of the first byte that a JSON text must escape, or the size.
  std::size_t (*find_escape)(std::string_view text);

  // Replaces `floats` by what stands between the brackets of a JSON list. False unless that is only numbers that floats
  // can hold.
  bool (*read_floats)(std::string_view items, std::vector<float>& floats);

  // Three bytes for each four characters, with no padding. False if they are not base64.
  bool (*read_base64)(std::string_view groups, std::byte* bytes);
};

const Kernels& scalar_kernels();

// Those that this processor runs, from the scalar ones to the fastest.
std::span<const Kernels> available_kernels();

inline const Kernels& kernels() { return available_kernels().back(); }

}  // namespace sluice
