#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "field.hpp"

namespace sluice {

// Rows or values from `begin` until `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// The nth T in bytes of any alignment.
template <typename T>
T load(std::span<const std::byte> bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + (index * sizeof(T)), sizeof(T));
  return value;
}

inline bool bit_at(std::span<const std::byte> bitmap, std::size_t index) {
  return ((std::to_integer<unsigned>(bitmap[index / 8]) >> (index % 8)) & 1U) != 0;
}

constexpr std::size_t bitmap_bytes(std::size_t bits) { return (bits + 7) / 8; }

// A view of one array in Arrow's layout, as wire::Column describes it.
struct Column {
  const Field* field = nullptr;
  std::size_t length = 0;
  std::span<const std::byte> validity;
  std::span<const std::uint32_t> offsets;
  std::span<const std::byte> values;
  std::vector<Column> children;

  [[nodiscard]] bool may_have_null() const { return !validity.empty(); }
  [[nodiscard]] bool is_null(std::size_t index) const { return may_have_null() && !bit_at(validity, index); }

  [[nodiscard]] bool has_null(Range indexes) const {
    for (std::size_t i = indexes.begin; may_have_null() && i < indexes.end; ++i) {
      if (is_null(i)) {
        return true;
      }
    }
    return false;
  }

  // Where the children hold these values' parts.
  [[nodiscard]] Range parts_of(Range indexes) const {
    return offsets.empty() ? indexes : Range{offsets[indexes.begin], offsets[indexes.end]};
  }

  // With these, a scalar reads as a list of one, and lists of lists as one list.
  [[nodiscard]] const Column& items() const {
    const Column* level = this;
    while (level->field->is_list()) {
      level = level->children.data();
    }
    return *level;
  }
  [[nodiscard]] Range items_of(Range rows) const {
    for (const Column* level = this; level->field->is_list(); level = level->children.data()) {
      rows = {level->offsets[rows.begin], level->offsets[rows.end]};
    }
    return rows;
  }
  [[nodiscard]] Range items_of(std::size_t row) const { return items_of(Range{row, row + 1}); }

  // A null's value is unspecified.
  template <typename T>
  [[nodiscard]] T number(std::size_t index) const {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      return bit_at(values, index) ? 1 : 0;
    } else {
      return load<T>(values, index);
    }
  }

  // Not for Bool.
  template <typename T>
  [[nodiscard]] std::span<const T> numbers(Range indexes) const {
    return {reinterpret_cast<const T*>(values.data()) + indexes.begin, indexes.size()};
  }

  [[nodiscard]] std::string_view text(std::size_t index) const {
    return {reinterpret_cast<const char*>(values.data()) + offsets[index], offsets[index + 1] - offsets[index]};
  }
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns;
};

}  // namespace sluice
