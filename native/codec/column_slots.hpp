#pragma once

#include "column.hpp"
#include "text_slot.hpp"

namespace sluice {

struct SlotStyle {
  bool csv = false;
  bool booleans_as_digits = false;
};

// A slot for each of `values`, with a comma after it. It is empty for a null or NaN, for a text that is long or may
// need escaping, and in CSV for a number that may have an exponent.
void fill_slots(const Column& items, Range values, SlotStyle style, TextSlot* slots);

}  // namespace sluice
