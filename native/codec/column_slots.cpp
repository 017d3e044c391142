#include "column_slots.hpp"

#include <cmath>
#include <cstring>

#include "kernels.hpp"
#include "text_writer.hpp"

namespace sluice {
namespace {

// A fixed-size copy of each, between `kQuotes` and before a comma.
template <std::size_t kQuotes>
void copy_texts(const Column& items, Range values, TextSlot* slots) {
  constexpr std::size_t kLongest = TextSlot::kCapacity - 1 - (2 * kQuotes);
  const auto* const bytes = reinterpret_cast<const char*>(items.values.data());
  const std::size_t all = items.values.size();
  const std::uint32_t* const offsets = items.offsets.data();
  for (std::size_t i = values.begin; i < values.end; ++i) {
    TextSlot& slot = *slots++;
    const std::size_t start = offsets[i];
    const std::size_t size = offsets[i + 1] - start;
    if (size > kLongest || start + kLongest > all) [[unlikely]] {
      slot.size = 0;
      continue;
    }
    slot.chars[0] = '"';
    std::memcpy(&slot.chars[kQuotes], bytes + start, kLongest);
    slot.chars[kQuotes + size] = '"';
    slot.chars[(2 * kQuotes) + size] = ',';
    slot.size = static_cast<std::uint8_t>((2 * kQuotes) + size + 1);
  }
}

// The texts lie end to end, so one search covers them all.
void leave_out_escaped(const Column& items, Range values, TextSlot* slots) {
  const auto* const bytes = reinterpret_cast<const char*>(items.values.data());
  const std::size_t end = items.offsets[values.end];
  for (std::size_t i = values.begin; i < values.end; ++i) {
    const std::size_t found = items.offsets[i] + kernels().find_escape({bytes + items.offsets[i], bytes + end});
    if (found == end) {
      return;
    }
    while (items.offsets[i + 1] <= found) {
      ++i;
    }
    slots[i - values.begin].size = 0;
  }
}

// By their size, which is cheaper than a search of each slot. The bounds are a little wide.
template <typename T>
void leave_out_exponents(std::span<const T> numbers, TextSlot* slots) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double size = std::abs(static_cast<double>(numbers[i]));
    if ((size < 1.1e-4 && size > 0) || size > 9e15) [[unlikely]] {
      slots[i].size = 0;
    }
  }
}

}  // namespace

void fill_slots(const Column& items, Range values, SlotStyle style, TextSlot* slots) {
  const Type type = items.field->type;
  if ((type == Type::Text && style.csv) || !items.field->is_scalar()) {
    std::fill_n(slots, values.size(), TextSlot{});
  } else if (type == Type::Text) {
    copy_texts<1>(items, values, slots);
    leave_out_escaped(items, values, slots);
  } else if (type == Type::Decimal) {
    copy_texts<0>(items, values, slots);
  } else {
    visit_number(type, [&]<typename T>(T) {
      if constexpr (std::is_same_v<T, std::uint8_t>) {
        const std::array words{TextSlot::of(style.booleans_as_digits ? "0," : "false,"),
                               TextSlot::of(style.booleans_as_digits ? "1," : "true,")};
        for (std::size_t i = values.begin; i < values.end; ++i) {
          slots[i - values.begin] = words[items.number<T>(i)];
        }
      } else {
        fill_number_slots(items.numbers<T>(values), slots);
        if (std::is_floating_point_v<T> && style.csv) {
          leave_out_exponents(items.numbers<T>(values), slots);
        }
      }
    });
  }
  for (std::size_t i = values.begin; items.may_have_null() && i < values.end; ++i) {
    slots[i - values.begin].size *= bit_at(items.validity, i) ? 1 : 0;
  }
}

}  // namespace sluice
